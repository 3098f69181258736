#include "policy/environment.h"

#include <fnmatch.h>
#include <string.h>
#include <unistd.h>

#include "base/path.h"
#include "base/text.h"
#include "policy/network.h"
#include "policy/presets.h"
#include "policy/rules.h"

static void variable_free(gpointer data)
{
    Variable *variable = data;
    g_free(variable->name);
    g_free(variable->value);
    g_free(variable->origin);
    g_free(variable);
}

GPtrArray *environment_new(void)
{
    return g_ptr_array_new_with_free_func(variable_free);
}

static Variable *find(const Policy *policy, const char *name)
{
    for (guint i = 0; i < policy->variables->len; i++)
        if (g_str_equal(((Variable *)policy->variables->pdata[i])->name, name))
            return policy->variables->pdata[i];
    return NULL;
}

Variable *environment_set(Policy *policy, const char *name, const char *value, const char *origin)
{
    Variable *variable = g_new(Variable, 1);
    *variable = (Variable){g_strdup(name), g_strdup(value), g_strdup(origin), FALSE};
    g_ptr_array_remove(policy->variables, find(policy, name));
    g_ptr_array_add(policy->variables, variable);
    return variable;
}

void environment_unset(Policy *policy, const char *name)
{
    g_ptr_array_remove(policy->variables, find(policy, name));
}

const char *environment_get(const Policy *policy, const char *name)
{
    const Variable *variable = find(policy, name);
    return variable ? variable->value : NULL;
}

const char *environment_user(void)
{
    return geteuid() == 0 ? "root" : "berth";
}

/* An empty or relative entry in a search path would be a directory of the commit. */
static void keep_absolute_entries(Variable *variable)
{
    if (!g_str_has_suffix(variable->name, "PATH") && !g_str_has_suffix(variable->name, "LIBDIR"))
        return;
    g_auto(GStrv) entries = g_strsplit_set(variable->value, ":;", -1);
    g_autoptr(GPtrArray) kept = strings_new();
    for (char **entry = entries; *entry; entry++)
        if (g_path_is_absolute(*entry))
            strings_add_once(kept, *entry);
    g_free(variable->value);
    variable->value = strings_join(kept, ":");
}

static void add_make_flags(Policy *policy)
{
    const char *value = policy->hermetic ? NULL : g_getenv("MAKEFLAGS");
    if (!value)
        return;
    g_auto(GStrv) globs = presets_list("environment", "make_flags");
    g_auto(GStrv) words = g_strsplit(value, " ", -1);
    g_autoptr(GPtrArray) kept = strings_new();
    for (char **word = words; *word && !g_str_equal(*word, "--"); word++)
        if (text_matches_any(*word, globs))
            strings_add_once(kept, *word);
    g_autofree char *joined = strings_join(kept, " ");
    if (*joined)
        environment_set(policy, "MAKEFLAGS", joined, ORIGIN_DEFAULT);
}

void environment_add_defaults(Policy *policy)
{
    g_auto(GStrv) build = presets_list("environment", "build");
    g_auto(GStrv) pass = presets_list(policy->hermetic ? "check" : "environment", "pass");
    g_auto(GStrv) net = policy_is_online(policy) ? presets_list("environment", "net") : NULL;
    g_auto(GStrv) proxy = policy->net ? presets_list("environment", "proxy") : NULL;
    for (char **entry = environ; *entry; entry++) {
        const char *value = strchr(*entry, '=');
        if (!value)
            continue;
        g_autofree char *name = g_strndup(*entry, (gsize)(value++ - *entry));
        if (text_matches_any(name, build) || text_matches_any(name, pass) ||
            ((text_matches_any(name, net) || text_matches_any(name, proxy)) && !strchr(value, '@')))
            environment_set(policy, name, value, ORIGIN_DEFAULT);
    }

    add_make_flags(policy);
    for (guint i = 0; policy->hermetic && i < policy->variables->len; i++)
        keep_absolute_entries(policy->variables->pdata[i]);

    g_autofree char *directory = path_join(policy->workspace, policy->directory);
    environment_set(policy, "HOME", POLICY_HOME, ORIGIN_DEFAULT);
    environment_set(policy, "XDG_CACHE_HOME", POLICY_CACHE, ORIGIN_DEFAULT);
    environment_set(policy, "PWD", directory, ORIGIN_DEFAULT);
    environment_set(policy, "USER", environment_user(), ORIGIN_DEFAULT);
    environment_set(policy, "LOGNAME", environment_user(), ORIGIN_DEFAULT);

    g_auto(GStrv) fixed = policy->hermetic ? presets_list("check", "set") : NULL;
    for (char **assignment = fixed; assignment && *assignment; assignment++) {
        g_auto(GStrv) pair = g_strsplit(*assignment, "=", 2);
        environment_set(policy, pair[0], pair[1], ORIGIN_DEFAULT);
    }
    if (policy->hermetic)
        environment_unset(policy, "SOURCE_DATE_EPOCH");
}

/* A glob replaces nothing that a run has anyway, such as HOME and PATH. */
static void add_matching(Policy *policy, const char *glob, const char *origin)
{
    g_auto(GStrv) names = g_listenv();
    for (char **name = names; *name; name++)
        if (fnmatch(glob, *name, 0) == 0 && !find(policy, *name) &&
            !g_str_has_prefix(*name, "BERTH_"))
            environment_set(policy, *name, g_getenv(*name), origin)->asked = TRUE;
}

void environment_add_settings(Policy *policy, const Settings *settings)
{
    const Setting *setting;
    for (guint i = 0; (setting = settings_next(settings, KEY_ENV, &i));) {
        g_auto(GStrv) pair = g_strsplit(setting->value, "=", 2);
        const char *value = pair[1] ? pair[1] : g_getenv(pair[0]);
        if (glob_has_wildcard(pair[0]))
            add_matching(policy, pair[0], setting->origin);
        else if (value)
            environment_set(policy, pair[0], value, setting->origin)->asked = TRUE;
    }
}

GPtrArray *environment_list(const Policy *policy, gboolean only_asked)
{
    GPtrArray *list = strings_new();
    for (guint i = 0; i < policy->variables->len; i++) {
        const Variable *variable = policy->variables->pdata[i];
        if (variable->asked || !only_asked)
            g_ptr_array_add(list, g_strconcat(variable->name, "=", variable->value, NULL));
    }
    strings_sort(list);
    return list;
}
