#include "policy/expressible.h"

#include "base/error.h"
#include "base/path.h"
#include "policy/rules.h"

static gboolean is_writable_host(const Rule *rule)
{
    return rule->kind == RULE_HOST && rule->access == ACCESS_READ_WRITE;
}

/* The read-write grant that holds a host path, or NULL. */
static const Rule *find_writable(const GPtrArray *writable, const char *host)
{
    for (guint i = 0; i < writable->len; i++)
        if (path_below(host, ((Rule *)writable->pdata[i])->source))
            return writable->pdata[i];
    return NULL;
}

static char *describe_nesting(const Rule *rule, const Rule *holder)
{
    return g_strdup_printf("%s '%s' (%s) within the read-write '%s' (%s)",
                           rule->access == ACCESS_DENY ? "deny" : "keep read-only", rule->path,
                           rule->origin, holder->path, holder->origin);
}

static char *find_mask_obstacle(const Rule *rule, const Rule *above)
{
    /* A whole grant that is denied is just not mapped into the home. */
    if (above && g_str_equal(above->path, POLICY_HOME) && g_strcmp0(rule->path, rule->source))
        return NULL;
    if (above && above->access == ACCESS_READ_WRITE)
        return describe_nesting(rule, above);
    /* The names in a denied directory could still be listed. For berth's own directories that is
     * only a caveat. */
    if (above && !g_str_has_prefix(rule->origin, ORIGIN_DEFAULT) &&
        (above->kind != RULE_HOST || g_file_test(rule->source, G_FILE_TEST_IS_DIR)))
        return g_strdup_printf("deny '%s' (%s) within '%s' (%s)", rule->path, rule->origin,
                               above->path, above->origin);
    return NULL;
}

static char *find_obstacle(const Policy *policy, const Rule *rule, const Rule *above,
                           const GPtrArray *writable)
{
    gboolean restricts = rule->access != ACCESS_READ_WRITE;
    const char *host = rule->kind == RULE_HOST || rule->kind == RULE_MASK ? rule->source : NULL;
    const Rule *holder = restricts && host ? find_writable(writable, host) : NULL;
    if (holder)
        return describe_nesting(rule, holder);
    if (rule->kind == RULE_MASK)
        return find_mask_obstacle(rule, above);
    if (rule->kind == RULE_LINK)
        return NULL;
    /* The stand-in for .git is moved out of the stage for the run. */
    if (restricts && above && above->access == ACCESS_READ_WRITE &&
        (above->kind == RULE_HOST || (rule->kind == RULE_WORKSPACE && !path_has_git(rule->path))))
        return describe_nesting(rule, above);

    gboolean is_volume = rule_is_volume(rule) || (rule->kind == RULE_SCRATCH && !restricts &&
                                                  !g_str_equal(rule->origin, ORIGIN_DEFAULT));
    /* Only the shim can put a rule's path where there is no directory of berth's own to hold a
     * link. */
    gboolean has_place =
        above ? !rule_is_volume(above) &&
                    (path_below(rule->path, "/berth") || path_below(rule->path, policy->workspace))
              : path_below(rule->path, "/berth") != NULL;
    if (is_volume &&
        ((above && above->kind == RULE_HOST) || (!has_place && !policy->backend->fixes_paths)))
        return g_strdup_printf("put a volume at '%s' (%s)", rule->path, rule->origin);
    return NULL;
}

gboolean expressible_check(const Policy *policy, const GPtrArray *rules, GError **error)
{
    if (policy->backend->isolates)
        return TRUE;
    g_autoptr(GPtrArray) writable = g_ptr_array_new();
    g_autoptr(GPtrArray) enclosing = g_ptr_array_new();
    for (guint i = 0; i < rules->len; i++)
        if (is_writable_host(rules->pdata[i]))
            g_ptr_array_add(writable, rules->pdata[i]);
    for (guint i = 0; i < rules->len; i++) {
        const Rule *rule = rules->pdata[i];
        g_autofree char *objection =
            find_obstacle(policy, rule, rules_enter(enclosing, rule), writable);
        if (objection)
            return error_set(error,
                             "Landlock cannot %s; change the policy, or use --backend namespaces",
                             objection);
    }
    return TRUE;
}
