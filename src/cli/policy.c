#include <stdio.h>

#include "base/error.h"
#include "base/text.h"
#include "cli/cli.h"
#include "cli/console.h"
#include "policy/describe.h"
#include "policy/network.h"
#include "policy/seatbelt.h"
#include "sandbox/caveats.h"

static void print_rules(const char *title, const json_t *rules)
{
    if (json_array_size(rules) > 0)
        console_print("%s", title);
    for (size_t i = 0; i < json_array_size(rules); i++)
        console_print_rule("  ", json_array_get(rules, i));
}

static void print_named(const char *title, const json_t *list)
{
    if (json_array_size(list) > 0)
        console_print("%s", title);
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *item = json_array_get(list, i);
        const char *value = json_string_value(json_object_get(item, "value"));
        console_print("  %s%s%s  [%s]", json_get_string(item, "name"), value ? "=" : "",
                      value ? value : "", json_get_string(item, "origin"));
    }
}

static void print_relayed(const json_t *net)
{
    size_t i;
    const json_t *item;
    json_array_foreach (json_object_get(net, "hosts"), i, item) {
        g_autofree char *host =
            hosts_format(json_get_string(item, "name"), (guint16)json_get_integer(item, "port"));
        console_print("  and the host %s  [%s]", host, json_get_string(item, "origin"));
    }
    json_array_foreach (json_object_get(net, "published"), i, item) {
        int port = (int)json_get_integer(item, "port");
        int asked = (int)json_get_integer(item, "host_port");
        console_print("  port %d is published at localhost:%d%s  [%s]", port, asked ? asked : port,
                      asked ? "" : " if that is free", json_get_string(item, "origin"));
    }
}

static void print_text(json_t *json)
{
    print_rules("Paths (the deepest rule decides; what is below none does not exist):",
                json_object_get(json, "rules"));
    print_rules("Outranked, or absent anyway:", json_object_get(json, "idle"));
    const json_t *net = json_object_get(json, "net");
    gboolean has_loopback = backend_find(json_get_string(json, "backend"))->isolates;
    console_print("Back end: %s", json_get_string(json, "backend"));
    console_print("Network: %s  [%s]",
                  json_get_boolean(net, "allowed")                     ? "the host's"
                  : json_array_size(json_object_get(net, "hosts")) > 0 ? "private loopback"
                  : has_loopback                                       ? "private loopback only"
                                                                       : "none",
                  json_get_string(net, "origin"));
    print_relayed(net);
    const json_t *record = json_object_get(json, "record");
    if (!json_is_null(record))
        console_print("Record: up to %s%s", json_get_string(record, "clearance"),
                      json_get_boolean(record, "capped") ? ", capped by net_ceiling" : "");
    const json_t *git = json_object_get(json, "git_write");
    console_print(
        "Git: %s  [%s]",
        json_get_boolean(git, "allowed")
            ? "may move this checkout's branch, HEAD and index, new branches and the stash"
            : "cannot change the repository",
        json_get_string(git, "origin"));
    print_named("Environment:", json_object_get(json, "env"));
    print_named("Other settings:", json_object_get(json, "settings"));
    const char *name;
    json_t *limit;
    json_object_foreach (json_object_get(json, "limits"), name, limit)
        if (!json_is_null(limit))
            console_print("Limit: %s %s  [%s]", name, json_get_string(limit, "text"),
                          json_get_string(limit, "origin"));
    const json_t *caveats = json_object_get(json, "caveats");
    for (size_t i = 0; i < json_array_size(caveats); i++)
        console_print("Caveat: %s", json_string_value(json_array_get(caveats, i)));
}

/* The settings that are in force and have not turned into a rule, a variable or a limit. */
static json_t *describe_settings(const Settings *settings)
{
    json_t *list = json_array();
    for (guint i = 0; i < settings->len; i++) {
        const Setting *setting = settings->pdata[i];
        if (setting->key >= KEY_INPUT && !key_is_limit(setting->key) &&
            (key_info(setting->key)->type == VALUE_LIST ||
             setting == settings_last(settings, setting->key)))
            json_array_append_new(
                list, json_pack("{ss so so}", "name", key_info(setting->key)->name, "value",
                                json_text(setting->value), "origin", json_text(setting->origin)));
    }
    return list;
}

static gboolean execute(Invocation *invocation, GError **error)
{
    Context *context = invocation->context;
    const char *asked = cli_option(invocation, "format");
    const char *format = asked ? asked : invocation->json ? "json" : "text";
    if (!g_strv_contains((const char *[]){"text", "json", "seatbelt", NULL}, format)) {
        invocation->status = EXIT_USAGE;
        return error_set(error, "--format: '%s' is not one of text|json|seatbelt", format);
    }
    gboolean trusted;
    if (!context_preview_policy(context, &trusted, error))
        return FALSE;
    if (g_str_equal(format, "seatbelt")) {
        const char *origin = policy_find_network_grant(context->policy);
        if (origin && !context->policy->net)
            return error_set(error, "a Seatbelt profile cannot name hosts or publish ports (%s)",
                             origin);
        g_autofree char *profile = seatbelt_render(context->policy);
        fputs(profile, stdout);
        return TRUE;
    }

    g_autoptr(GPtrArray) caveats = strings_new();
    caveats_list(context->policy, caveats);
    g_ptr_array_add(caveats, NULL);
    g_autoptr(json_t) json = describe_policy(context->policy);
    json_object_update_new(json, json_pack("{so sb so}", "settings",
                                           describe_settings(context->settings), "trusted", trusted,
                                           "caveats", json_text_array((char **)caveats->pdata)));
    json_object_set_new(json, "git_write", describe_git_write(context->policy));
    if (g_str_equal(format, "json"))
        console_print_json(json);
    else
        print_text(json);
    return TRUE;
}

const CliCommand CLI_POLICY = {
    .name = "policy",
    .summary = "Print what a run may see and do, and where each rule comes from",
    .examples = "Examples:\n"
                "  berth policy\n"
                "  berth policy --rw ~/out --deny '**/*.pem' --json\n"
                "  berth policy --format seatbelt\n",
    .takes = TAKES_SETTINGS | TAKES_JSON,
    .help_flags = HELP_ACCESS,
    .options = {{"format", "text|json|seatbelt", "How to print it"}},
    .execute = execute,
};
