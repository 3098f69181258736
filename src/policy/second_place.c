#include "policy/second_place.h"

#include <string.h>

#include "base/path.h"
#include "base/text.h"
#include "policy/rules.h"
#include "policy/typed_path.h"

/* berth's own places in /berth, which not every run has. */
static const char *const RESERVED[] = {POLICY_RECORD, POLICY_PROGRAMS, "/berth/run",
                                       "/berth/toolchains"};

typedef struct {
    char *place;
    char *source;
    const Setting *setting;
    gboolean is_spelled; /* the user named the grant by this very path */
} Wanted;

static void wanted_clear(gpointer data)
{
    g_free(((Wanted *)data)->place);
    g_free(((Wanted *)data)->source);
}

static int compare_wanted(gconstpointer a, gconstpointer b)
{
    const Wanted *left = a, *right = b;
    int order = path_compare(left->place, right->place);
    return order ? order : right->is_spelled - left->is_spelled;
}

/* Takes over `place`, which may be NULL. */
static void want(GArray *all, char *place, const char *source, const Setting *setting,
                 gboolean is_spelled)
{
    Wanted wanted = {
        .place = place, .source = g_strdup(source), .setting = setting, .is_spelled = is_spelled};
    if (place)
        g_array_append_val(all, wanted);
    else
        wanted_clear(&wanted);
}

/* Where `host` is when seen from `levels` above the checkout, or NULL if it is not below there. */
static char *find_relative(const Policy *policy, const char *host, guint levels)
{
    g_autofree char *outer = g_strdup(policy->checkout);
    g_autofree char *inner = g_strdup(policy->workspace);
    for (; levels > 0 && !path_below(host, outer); levels--) {
        g_autofree char *old_outer = outer;
        g_autofree char *old_inner = inner;
        outer = path_parent(old_outer);
        inner = path_parent(old_inner);
    }
    return path_below(host, policy->checkout) ? NULL : path_rebase(host, outer, inner);
}

static void list_places(const Policy *policy, const Setting *setting, GArray *all)
{
    g_autofree char *typed = typed_path_on_host(policy, setting);
    g_autofree char *plain = g_canonicalize_filename(typed, NULL);
    g_autofree char *source = resolve_to_path(typed);
    g_autofree char *home = resolve_to_path(g_get_home_dir());
    const Rule *grant = rules_find(policy->rules, source);
    if (!grant || grant->kind != RULE_HOST || path_below(source, policy->checkout))
        return;
    gboolean is_relative = !strchr("/~", *setting->value);
    want(all, find_relative(policy, plain, is_relative ? G_MAXUINT : 1), source, setting,
         is_relative);
    if (path_below(policy->checkout, source))
        return;
    want(all, find_relative(policy, source, 1), source, setting, FALSE);
    if (path_below(home, source))
        return;
    if (!path_below(plain, policy->checkout))
        want(all, path_rebase(plain, g_get_home_dir(), POLICY_HOME), source, setting,
             *setting->value == '~');
    want(all, path_rebase(source, home, POLICY_HOME), source, setting, FALSE);
}

static gboolean is_taken(const Policy *policy, const char *place)
{
    const Rule *above = rules_find(policy->rules, place);
    if (above && above->kind != RULE_SCRATCH && above->kind != RULE_FILE &&
        !g_str_equal(above->path, POLICY_HOME))
        return TRUE;
    for (gsize i = 0; i < G_N_ELEMENTS(RESERVED); i++)
        if (path_below(place, RESERVED[i]))
            return TRUE;
    for (guint i = 0; i < policy->rules->len; i++) {
        const Rule *rule = policy->rules->pdata[i];
        if (path_below(rule->path, place) && rule->kind != RULE_LINK && rule->kind != RULE_FILE)
            return TRUE;
    }
    return FALSE;
}

/* The rules within a grant are copied too, or what is read-only in it could be written at the
 * second place. */
static void copy_rules(Policy *policy, const Wanted *wanted)
{
    for (guint i = policy->rules->len; i-- > 0;) {
        const Rule *rule = policy->rules->pdata[i];
        if (rule->kind == RULE_FILE && path_below(rule->path, wanted->place))
            g_ptr_array_add(policy->idle, g_ptr_array_steal_index(policy->rules, i));
    }
    for (guint i = 0, count = policy->rules->len; i < count; i++) {
        const Rule *rule = policy->rules->pdata[i];
        if (rule->kind == RULE_LINK || rule->is_second || !path_below(rule->path, wanted->source))
            continue;
        Rule *copy = rules_add_copy(policy->rules, rule);
        g_free(copy->path);
        copy->path = path_rebase(rule->path, wanted->source, wanted->place);
        copy->is_second = TRUE;
        copy->is_preferred = wanted->is_spelled && !path_below(wanted->place, POLICY_HOME);
    }
}

static void add_place(Policy *policy, const Wanted *wanted)
{
    const Rule *above = rules_find(policy->rules, wanted->place);
    if (g_str_equal(wanted->place, wanted->source) ||
        (above && (above->is_second ||
                   (above->kind == RULE_LINK && !g_str_equal(above->path, wanted->place)))))
        return;
    gboolean is_link = above && above->kind == RULE_LINK && path_below(above->path, "/berth");
    const char *obstacle = !policy->backend->fixes_paths ? "this back end cannot move paths"
                           : path_below(policy->checkout, wanted->source)
                               ? "it holds the checkout; name what is needed in it instead"
                           : !is_link && is_taken(policy, wanted->place)
                               ? "the sandbox has something else there"
                               : NULL;
    if (!obstacle) {
        copy_rules(policy, wanted);
        return;
    }
    g_autofree char *remark =
        g_strdup_printf("inside, '%s' (%s) is only at '%s': %s", wanted->setting->value,
                        wanted->setting->origin, wanted->source, obstacle);
    if (wanted->is_spelled)
        strings_add_once(policy->remarks, remark);
}

void second_place_add_rules(Policy *policy, const Settings *settings)
{
    g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(Wanted));
    g_array_set_clear_func(all, wanted_clear);
    for (guint i = 0; i < settings->len; i++) {
        const Setting *setting = settings->pdata[i];
        if (setting->key == KEY_READ_ONLY || setting->key == KEY_READ_WRITE)
            list_places(policy, setting, all);
    }
    g_array_sort(all, compare_wanted);
    for (guint i = 0; i < all->len; i++)
        add_place(policy, &g_array_index(all, Wanted, i));
}
