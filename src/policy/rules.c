#include "policy/rules.h"

#include <string.h>

#include "base/file.h"
#include "base/path.h"

static void rule_free(gpointer data)
{
    Rule *rule = data;
    g_free(rule->path);
    g_free(rule->source);
    g_free(rule->seed);
    g_free(rule->origin);
    g_free(rule);
}

GPtrArray *rules_new(void)
{
    return g_ptr_array_new_with_free_func(rule_free);
}

Rule *rules_add(GPtrArray *rules, RuleKind kind, Access access, const char *path,
                const char *source, const char *origin)
{
    Rule *rule = g_new(Rule, 1);
    *rule = (Rule){kind, access, g_strdup(path), g_strdup(source), .origin = g_strdup(origin)};
    g_ptr_array_add(rules, rule);
    return rule;
}

Rule *rules_add_copy(GPtrArray *rules, const Rule *rule)
{
    Rule *copy = rules_add(rules, rule->kind, rule->access, rule->path, rule->source, rule->origin);
    copy->seed = g_strdup(rule->seed);
    copy->unshared = rule->unshared;
    copy->own_layer = rule->own_layer;
    copy->is_second = rule->is_second;
    copy->is_preferred = rule->is_preferred;
    return copy;
}

void rules_add_hops(GPtrArray *rules, const Resolved *resolved, const char *origin)
{
    for (guint i = 0; i < resolved->hops->len; i++) {
        const Hop *hop = resolved->hops->pdata[i];
        rules_add(rules, RULE_LINK, ACCESS_READ_ONLY, hop->path, hop->target, origin);
    }
}

gboolean rules_is_device(const char *host)
{
    return path_below(host, "/dev") && !path_below(host, "/dev/shm");
}

void rules_grant(GPtrArray *rules, const Resolved *resolved, Access access, const char *origin)
{
    gboolean device = rules_is_device(resolved->path);
    rules_add(rules, device ? RULE_DEVICE : RULE_HOST, access, resolved->path, resolved->path,
              origin);
    rules_add_hops(rules, resolved, origin);
}

gboolean rule_is_volume(const Rule *rule)
{
    return rule->kind == RULE_VOLUME || rule->kind == RULE_SHARED_VOLUME ||
           rule->kind == RULE_DOWNLOADS || rule_is_compiler_cache(rule);
}

gboolean rule_is_compiler_cache(const Rule *rule)
{
    return rule->kind == RULE_COMPILER_CACHE || rule->kind == RULE_SHARED_COMPILER_CACHE;
}

gboolean rule_shows_host(const Rule *rule)
{
    return rule->kind == RULE_HOST || rule->kind == RULE_DEVICE || rule->kind == RULE_LENT;
}

/* Of two rules on one path, the one with the lower value counts. A grant takes the place of what
 * berth would make. */
static int precedence(const Rule *rule)
{
    if (rule->kind == RULE_MASK)
        return 0;
    if (rule->kind == RULE_SCRATCH || rule->kind == RULE_LINK)
        return 4;
    if (rule->kind == RULE_FILE)
        return 2;
    return rule->access == ACCESS_READ_WRITE           ? 3
           : g_str_equal(rule->origin, ORIGIN_DEFAULT) ? 2
                                                       : 1;
}

const Rule *rules_find(const GPtrArray *rules, const char *path)
{
    const Rule *found = NULL;
    for (guint i = 0; i < rules->len; i++) {
        const Rule *rule = rules->pdata[i];
        if (!path_below(path, rule->path))
            continue;
        if (!found || strlen(rule->path) > strlen(found->path) ||
            (g_str_equal(rule->path, found->path) && precedence(rule) < precedence(found)))
            found = rule;
    }
    return found;
}

static int compare_rules(gconstpointer left, gconstpointer right)
{
    const Rule *a = *(Rule *const *)left, *b = *(Rule *const *)right;
    int order = path_compare(a->path, b->path);
    return order ? order : precedence(a) - precedence(b);
}

/* A link is made only where the path is berth's own; elsewhere the real one shows. */
static gboolean is_needless(const Rule *rule, const Rule *above)
{
    if (rule->kind == RULE_LINK)
        return above->kind != RULE_SCRATCH || g_str_equal(rule->path, above->path);
    return above->kind == RULE_LINK;
}

const Rule *rules_enter(GPtrArray *enclosing, const Rule *rule)
{
    while (enclosing->len > 0 &&
           !path_below(rule->path, ((Rule *)enclosing->pdata[enclosing->len - 1])->path))
        g_ptr_array_set_size(enclosing, (gint)enclosing->len - 1);
    g_ptr_array_add(enclosing, (gpointer)rule);
    return enclosing->len > 1 ? enclosing->pdata[enclosing->len - 2] : NULL;
}

void rules_rank(GPtrArray *rules, GPtrArray *idle)
{
    g_ptr_array_sort(rules, compare_rules);
    gsize count;
    g_autofree Rule **sorted = (Rule **)g_ptr_array_steal(rules, &count);
    g_autoptr(GPtrArray) above = g_ptr_array_new();

    for (gsize i = 0; i < count; i++) {
        Rule *rule = sorted[i];
        const Rule *top = rules_enter(above, rule);
        gboolean needless = top && is_needless(rule, top);
        if (!top || !(needless || top->kind == RULE_MASK || g_str_equal(rule->path, top->path))) {
            g_ptr_array_add(rules, rule);
            continue;
        }
        g_ptr_array_set_size(above, (gint)above->len - 1);
        if (needless)
            rule_free(rule);
        else
            g_ptr_array_add(idle, rule);
    }
}

const char *access_name(Access access)
{
    static const char *const names[] = {"deny", "read-only", "read-write"};
    return names[access];
}
