#include "launch/traffic.h"

#include "base/path.h"
#include "base/text.h"
#include "policy/network.h"

enum {
    MOST_TOLD = 10
};

Gateway *traffic_start(const Task *task, Network *network, GError **error)
{
    const Policy *policy = task->policy;
    const char *own_dir = task->context->store->checkout_dir;
    int inside = network_wait(network, error);
    Gateway *gateway =
        inside < 0
            ? NULL
            : gateway_start(policy, inside, own_dir ? path_name(own_dir) : policy->checkout, error);
    for (guint i = 0; gateway && i < policy->published->len; i++) {
        const PublishedPort *asked = &g_array_index(policy->published, PublishedPort, i);
        guint16 port = gateway_host_port(gateway, i);
        gboolean is_substitute = !asked->host_port && port != asked->port;
        observer_tell(task->context->observer, is_substitute ? NOTICE_WARNING : NOTICE_STATUS,
                      "port %u is published at localhost:%u%s", asked->port, port,
                      is_substitute ? ", as its own number is not free" : "");
    }
    return gateway;
}

static gboolean is_install(const Task *task)
{
    return g_strcmp0(policy_find_network_grant(task->policy), ORIGIN_PREPARE_HOST) == 0;
}

static void tell_of(const Task *task, const json_t *item)
{
    const char *name = json_get_string(item, "name"), *reason = json_get_string(item, "reason");
    guint16 port = (guint16)json_get_integer(item, "port");
    g_autofree char *host = hosts_format(name, port);
    g_autofree char *word = text_quote_command((char *[]){host, NULL});
    Observer *observer = task->context->observer;
    if (*reason)
        observer_tell(observer, NOTICE_WARNING, "cannot connect to '%s': %s", host, reason);
    else if (port || hosts_is_name(name))
        observer_tell(observer, NOTICE_WARNING, "refused '%s'; to allow it, add --%s %s", host,
                      is_install(task) ? "prepare-host" : "allow-host", word);
    else
        observer_tell(observer, NOTICE_WARNING, "refused '%s', which is no host name", host);
}

static void tell_of_all(const Task *task, const json_t *notes, const char *key)
{
    const json_t *list = json_object_get(notes, key);
    gsize count = json_array_size(list);
    for (gsize i = 0; i < MIN(count, MOST_TOLD); i++)
        tell_of(task, json_array_get(list, i));
    if (count > MOST_TOLD)
        observer_tell(task->context->observer, NOTICE_WARNING, "and %s%zu more %s; see --report",
                      json_get_boolean(notes, "truncated") ? "at least " : "", count - MOST_TOLD,
                      key);
}

void traffic_finish(const Task *task, Gateway *gateway, Report *report)
{
    json_t *notes = gateway_finish(gateway), *published = json_array();
    if (!notes) {
        observer_tell(task->context->observer, NOTICE_WARNING,
                      "the network's relay ended early, so connections may have failed");
        notes = json_pack("{s[] s[] sb}", "refused", "failed", "truncated", TRUE);
    }
    tell_of_all(task, notes, "refused");
    tell_of_all(task, notes, "failed");
    for (guint i = 0; i < task->policy->published->len; i++)
        json_array_append_new(
            published, json_pack("{si si}", "port",
                                 g_array_index(task->policy->published, PublishedPort, i).port,
                                 "host_port", gateway_host_port(gateway, i)));
    json_object_set_new(notes, "published", published);
    report_set(report, is_install(task) ? "prepare_network" : "network", notes);
}
