#include "policy/describe.h"

#include "base/path.h"
#include "policy/network.h"
#include "policy/rules.h"

static const char *const KINDS[] = {
    [RULE_HOST] = "host",
    [RULE_DEVICE] = "device",
    [RULE_LENT] = "lent",
    [RULE_WORKSPACE] = "workspace",
    [RULE_CACHE] = "cache",
    [RULE_VOLUME] = "volume",
    [RULE_SHARED_VOLUME] = "shared volume",
    [RULE_DOWNLOADS] = "downloads",
    [RULE_COMPILER_CACHE] = "compiler cache",
    [RULE_SHARED_COMPILER_CACHE] = "shared compiler cache",
    [RULE_SCRATCH] = "scratch",
    [RULE_FILE] = "file",
    [RULE_LINK] = "link",
    [RULE_MASK] = "mask",
    [RULE_RECORD] = "record",
    [RULE_SOCKET] = "socket",
    [RULE_PROC] = "proc",
    [RULE_TERMINALS] = "terminals",
};

json_t *describe_rule(const Policy *policy, const Rule *rule)
{
    g_autofree char *source =
        rule->kind == RULE_WORKSPACE ? path_join(policy->checkout, rule->source)
        : rule_shows_host(rule) || rule->kind == RULE_MASK || rule->kind == RULE_LINK
            ? g_strdup(rule->source)
            : g_strdup(rule->seed);
    return json_pack("{so ss ss so so}", "path", json_text(rule->path), "access",
                     access_name(rule->access), "kind", KINDS[rule->kind], "source",
                     json_text(source), "origin", json_text(rule->origin));
}

static json_t *describe_rules(const Policy *policy, const GPtrArray *rules)
{
    json_t *list = json_array();
    for (guint i = 0; i < rules->len; i++)
        json_array_append_new(list, describe_rule(policy, rules->pdata[i]));
    return list;
}

static json_t *describe_variables(const Policy *policy)
{
    json_t *list = json_array();
    for (guint i = 0; i < policy->variables->len; i++) {
        const Variable *variable = policy->variables->pdata[i];
        json_array_append_new(list,
                              json_pack("{so so so}", "name", json_text(variable->name), "value",
                                        json_text(variable->asked ? NULL : variable->value),
                                        "origin", json_text(variable->origin)));
    }
    return list;
}

static json_t *describe_limit(const Limit *limit)
{
    return limit->value ? json_pack("{sI so so}", "value", (json_int_t)limit->value, "text",
                                    json_text(limit->text), "origin", json_text(limit->origin))
                        : json_null();
}

static json_t *describe_record(const Policy *policy)
{
    return policy->has_record
               ? json_pack("{ss sb so so}", "clearance", label_name(policy->clearance.label),
                           "capped", policy->capped, "domains",
                           json_bytes_array(policy->clearance.domains), "writable",
                           json_bytes_array(policy->writable))
               : json_null();
}

json_t *describe_git_write(const Policy *policy)
{
    return json_pack("{sb so}", "allowed", policy->git_write != NULL, "origin",
                     json_text(policy->git_write ? policy->git_write : ORIGIN_DEFAULT));
}

static json_t *describe_net(const Policy *policy)
{
    json_t *hosts = json_array(), *published = json_array();
    for (guint i = 0; i < policy->hosts->len; i++) {
        const AllowedHost *host = policy->hosts->pdata[i];
        guint16 ports[2];
        for (guint j = 0, count = allowed_host_ports(host, ports); j < count; j++)
            json_array_append_new(hosts, json_pack("{ss si so}", "name", host->name, "port",
                                                   ports[j], "origin", json_text(host->origin)));
    }
    for (guint i = 0; i < policy->published->len; i++) {
        const PublishedPort *port = &g_array_index(policy->published, PublishedPort, i);
        json_array_append_new(
            published, json_pack("{si so so}", "port", port->port, "host_port",
                                 port->host_port ? json_integer(port->host_port) : json_null(),
                                 "origin", json_text(port->origin)));
    }
    return json_pack("{sb so so so}", "allowed", policy->net != NULL, "origin",
                     json_text(policy->net ? policy->net : ORIGIN_DEFAULT), "hosts", hosts,
                     "published", published);
}

json_t *describe_policy(const Policy *policy)
{
    return json_pack(
        "{si ss so so so sb so so so so s{so so so}}", "version", JSON_FORMAT_VERSION, "backend",
        policy->backend->name, "record", describe_record(policy), "checkout",
        json_text(policy->checkout), "workspace", json_text(policy->workspace), "live",
        policy->live, "rules", describe_rules(policy, policy->rules), "idle",
        describe_rules(policy, policy->idle), "net", describe_net(policy), "env",
        describe_variables(policy), "limits", "timeout", describe_limit(&policy->timeout), "memory",
        describe_limit(&policy->memory), "pids", describe_limit(&policy->pids));
}
