#include "policy/connections.h"

#include <string.h>

#include "base/path.h"
#include "base/text.h"
#include "policy/environment.h"
#include "policy/network.h"
#include "policy/presets.h"
#include "policy/rules.h"
#include "policy/tool_files.h"

#define ORIGIN "preset certificates"

gboolean connections_is_certificate_setting(const char *name)
{
    g_auto(GStrv) globs = presets_list("environment", "certificate_settings");
    g_autofree char *lower = g_ascii_strdown(name, -1);
    return text_matches_any(lower, globs);
}

static gboolean holds_only_certificates(const char *path)
{
    g_autofree char *text = tool_files_read_text(path, NULL);
    return text && strstr(text, "CERTIFICATE-----") && !strstr(text, "PRIVATE KEY");
}

static void show_certificates(Policy *policy, const char *path)
{
    g_autoptr(Resolved) resolved = *path == '/' ? resolve_path(path) : NULL;
    if (!resolved || resolved->failure || path_below(resolved->path, policy->checkout))
        return;
    const Rule *rule = rules_find(policy->rules, resolved->path);
    if (rule && rule->kind != RULE_SCRATCH)
        rules_add_hops(policy->rules, resolved, ORIGIN);
    else if (holds_only_certificates(resolved->path))
        rules_grant(policy->rules, resolved, ACCESS_READ_ONLY, ORIGIN);
    else
        policy_warn(policy,
                    "the certificates in '%s' stay out, as it may hold a private key; grant it "
                    "with --ro",
                    path);
}

static void mention_proxies(Policy *policy)
{
    g_auto(GStrv) names = presets_list("environment", "proxy");
    g_autoptr(GString) flags = g_string_new(NULL);
    for (char **name = names; *name; name++)
        if (g_getenv(*name) && !environment_get(policy, *name))
            g_string_append_printf(flags, " --env %s", *name);
    if (flags->len > 0)
        policy_warn(policy, "your proxy is not used, as its address holds a login; add%s",
                    flags->str);
}

void connections_complete(Policy *policy)
{
    if (!policy_is_online(policy))
        return;
    for (guint i = 0; i < policy->variables->len; i++) {
        const Variable *variable = policy->variables->pdata[i];
        if (*variable->value == '/' && connections_is_certificate_setting(variable->name))
            strings_add_once(policy->certificates, variable->value);
    }
    for (guint i = 0; i < policy->certificates->len; i++)
        show_certificates(policy, policy->certificates->pdata[i]);
    if (policy->net)
        mention_proxies(policy);
}
