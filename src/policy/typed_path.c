#include "policy/typed_path.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/path.h"
#include "policy/resolve.h"

char *typed_path_on_host(const Policy *policy, const Setting *setting)
{
    g_autofree char *typed = setting_path(setting);
    char *host = path_rebase(typed, policy->workspace, policy->checkout);
    return host ? host : g_steal_pointer(&typed);
}

char *typed_path_in_checkout(const Policy *policy, const Setting *setting, GError **error)
{
    g_autofree char *typed = typed_path_on_host(policy, setting);
    g_autofree char *host = resolve_parent(typed);
    if (path_below(host, policy->checkout))
        return g_strdup(path_below(host, policy->checkout));
    error_set(error, "'%s' (%s) lies outside the checkout '%s'%s", setting->value, setting->origin,
              policy->checkout, setting->key == KEY_INPUT ? "; grant it with --ro" : "");
    return NULL;
}
