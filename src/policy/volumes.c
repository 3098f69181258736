#include "policy/volumes.h"

#include <string.h>

#include "base/error.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/rules.h"

/* The path is one inside: "~" is the run's home, and a relative one lies in the workspace. */
static char *find_place(const Policy *policy, const Setting *setting, const char *typed)
{
    g_autofree char *in_home = path_rebase(typed, "~", POLICY_HOME);
    g_autofree char *path = g_canonicalize_filename(in_home ? in_home : typed, setting->base);
    char *inside = path_rebase(path, policy->checkout, policy->workspace);
    return inside ? inside : g_steal_pointer(&path);
}

static gboolean check_place(Policy *policy, const Checkout *checkout, const char *place,
                            GError **error)
{
    for (guint i = 0; i < policy->rules->len; i++) {
        const Rule *rule = policy->rules->pdata[i];
        if (path_below(rule->path, place) &&
            (rule->kind != RULE_SCRATCH || !g_str_equal(rule->path, place)))
            return error_set(error, "it would cover '%s' (%s)", rule->path, rule->origin);
    }
    const Rule *above = rules_find(policy->rules, place);
    const char *inner = path_below(place, policy->workspace);
    gboolean has_sources = FALSE;
    if (inner && !checkout_has_sources(checkout, inner, &has_sources, error))
        return FALSE;
    if (has_sources || (inner && path_has_git(inner)))
        return error_set(error, "it would cover sources; name a directory that is ignored");
    if (above && (above->kind == RULE_LINK || above->kind == RULE_PROC || above->kind == RULE_FILE))
        return error_set(error, "'%s' cannot hold it", above->path);

    g_autofree char *host =
        above && rule_shows_host(above) ? path_rebase(place, above->path, above->source) : NULL;
    if (host && !g_file_test(host, G_FILE_TEST_IS_DIR))
        return error_set(error, "berth creates nothing on the host; make the directory '%s' first",
                         host);
    if (inner && !host)
        strings_add_once(policy->scope->covered, inner);
    return TRUE;
}

/* A volume at ~/.m2 or the like takes the place of the downloads and settings that a preset puts
 * there. */
static void outrank_downloads(Policy *policy, const char *place)
{
    for (guint i = policy->rules->len; path_below(place, POLICY_HOME) && i-- > 0;) {
        const Rule *rule = policy->rules->pdata[i];
        if ((rule->kind == RULE_DOWNLOADS || (rule->kind == RULE_FILE && rule->seed)) &&
            path_below(rule->path, place))
            g_ptr_array_add(policy->idle, g_ptr_array_steal_index(policy->rules, i));
    }
}

gboolean volumes_add_rules(Policy *policy, const Settings *settings, const Checkout *checkout,
                           GError **error)
{
    for (guint i = 0; i < settings->len; i++) {
        const Setting *setting = settings->pdata[i];
        if (setting->key != KEY_VOLUMES && setting->key != KEY_SHARED_VOLUMES)
            continue;
        g_auto(GStrv) pair = g_strsplit(setting->value, ":", 2);
        g_autofree char *place = find_place(policy, setting, pair[1]);
        RuleKind kind = policy->hermetic              ? RULE_SCRATCH
                        : setting->key == KEY_VOLUMES ? RULE_VOLUME
                                                      : RULE_SHARED_VOLUME;
        const Rule *same = rules_find(policy->rules, place);
        if (same && same->kind == kind && g_str_equal(same->path, place) &&
            g_strcmp0(same->source, pair[0]) == 0)
            continue;
        outrank_downloads(policy, place);
        if (!check_place(policy, checkout, place, error))
            return error_prefix(error, "cannot mount the volume '%s' (%s)", setting->value,
                                setting->origin);
        rules_add(policy->rules, kind, ACCESS_READ_WRITE, place, pair[0], setting->origin);
    }
    return TRUE;
}
