#include "policy/why.h"

#include "base/file.h"
#include "base/path.h"
#include "policy/rules.h"

typedef struct {
    const Policy *policy;
    const Checkout *checkout;
    Why *why;
    guint hops;
    GError *error;
} Walk;

/* Whether berth makes this directory on the way to a rule. */
static gboolean is_scaffold(const Policy *policy, const char *path)
{
    for (guint i = 0; i < policy->rules->len; i++)
        if (path_below(((Rule *)policy->rules->pdata[i])->path, path))
            return TRUE;
    return FALSE;
}

static char *find_on_host(const Policy *policy, const Rule *rule, const char *path)
{
    if (rule->kind == RULE_WORKSPACE)
        return path_rebase(path, policy->workspace, policy->checkout);
    return rule_shows_host(rule) ? path_rebase(path, rule->path, rule->source) : NULL;
}

static gboolean is_left_out(Walk *walk, const char *path, const char *host)
{
    const Policy *policy = walk->policy;
    const char *inner = path_below(path, policy->workspace);
    struct stat st;
    gboolean found = TRUE;
    for (guint i = 0; i < policy->scope->inputs->len; i++)
        if (path_below(policy->scope->inputs->pdata[i], inner))
            return FALSE;
    if (path_has_git(inner))
        return policy->scope->without_git;
    if (!scope_is_input(policy->scope, inner) && !is_scaffold(policy, path) &&
        lstat(host, &st) == 0 && !checkout_has_sources(walk->checkout, inner, &found, &walk->error))
        return TRUE;
    if (!found)
        walk->why->remark = g_strdup_printf(
            "'%s' is no source, so the checkout's is left out; --input brings it along", inner);
    return !found;
}

static gboolean follow(Walk *walk, const char *path);

/* Moves to `name` in the current directory. FALSE if the walk ends there. */
static gboolean step(Walk *walk, const char *name)
{
    Why *why = walk->why;
    g_autofree char *dir = why->inside;
    why->inside = g_str_equal(name, "..") ? path_parent(dir) : path_join(dir, name);
    const Rule *rule = why->rule = rules_find(walk->policy->rules, why->inside);
    struct stat st;
    if (!rule || rule->kind == RULE_SCRATCH) {
        gboolean is_new = rule && rule->access == ACCESS_READ_WRITE && lstat(why->inside, &st) < 0;
        return why->visible = is_new || is_scaffold(walk->policy, why->inside);
    }
    if (rule->kind == RULE_MASK)
        return FALSE;

    g_autofree char *host = find_on_host(walk->policy, rule, why->inside);
    if (rule->kind == RULE_WORKSPACE && is_left_out(walk, why->inside, host))
        return why->visible = FALSE;
    g_autofree char *target = rule->kind == RULE_LINK ? g_strdup(rule->source)
                              : host                  ? file_read_link_at(AT_FDCWD, host)
                                                      : NULL;
    if (!target)
        return TRUE;
    if (++walk->hops > PATH_MAX_HOPS) {
        why->remark = g_strdup("its symlinks form a loop");
        return why->visible = FALSE;
    }
    g_free(why->inside);
    why->inside = g_strdup(g_path_is_absolute(target) ? "/" : dir);
    why->rule = rules_find(walk->policy->rules, why->inside);
    return follow(walk, target);
}

static gboolean follow(Walk *walk, const char *path)
{
    g_auto(GStrv) parts = g_strsplit(path, "/", -1);
    gboolean going = TRUE;
    for (char **part = parts; *part; part++) {
        if (!**part || g_str_equal(*part, "."))
            continue;
        g_autofree char *stopped = going ? NULL : walk->why->inside;
        if (going)
            going = step(walk, *part);
        else
            walk->why->inside = path_join(stopped, *part);
    }
    return going;
}

/* What is absent may be denied as well, or be there under another name. */
static void explain_absence(Why *why, const Policy *policy, const char *path)
{
    g_autofree char *host = resolve_to_path(path);
    for (guint i = 0; i < policy->idle->len; i++) {
        const Rule *rule = policy->idle->pdata[i];
        if (rule->kind == RULE_MASK &&
            (path_below(host, rule->path) || path_below(why->inside, rule->path))) {
            why->rule = rule;
            return;
        }
    }
    for (guint i = 0; i < policy->rules->len && !why->remark; i++) {
        const Rule *rule = policy->rules->pdata[i];
        g_autofree char *other =
            rule->kind == RULE_HOST        ? path_rebase(host, rule->source, rule->path)
            : rule->kind == RULE_WORKSPACE ? path_rebase(host, policy->checkout, policy->workspace)
                                           : NULL;
        if (other && !g_str_equal(other, why->inside))
            why->remark =
                g_strdup_printf("it does not exist inside under this name, but as '%s'", other);
    }
    if (!why->remark)
        why->remark =
            g_strdup("no rule covers it, so it does not exist inside; grant it with --ro or --rw");
}

static char *find_start(const Policy *policy, const char *typed)
{
    g_autofree char *directory = path_join(policy->checkout, policy->directory);
    g_autofree char *path = setting_path(&(Setting){.value = (char *)typed, .base = directory});
    /* The checkout's own path stands for the workspace, unless a grant shows that path too. */
    g_autofree char *plain = g_canonicalize_filename(path, NULL);
    const Rule *rule = *typed == '/' ? rules_find(policy->rules, plain) : NULL;
    gboolean shown = rule && rule->kind != RULE_SCRATCH;
    char *inside = path_below(plain, policy->checkout) && !shown
                       ? path_rebase(path, policy->checkout, policy->workspace)
                       : NULL;
    return inside                                         ? inside
           : path_below(path, policy->checkout) && !shown ? g_steal_pointer(&plain)
                                                          : g_steal_pointer(&path);
}

Why *why_ask(const Policy *policy, const Checkout *checkout, const char *typed, GError **error)
{
    g_autoptr(Why) why = g_new0(Why, 1);
    g_autofree char *path = find_start(policy, typed);
    why->inside = g_strdup("/");
    why->visible = TRUE;
    Walk walk = {policy, checkout, why, 0, NULL};
    follow(&walk, path);
    if (walk.error) {
        g_propagate_error(error, walk.error);
        return NULL;
    }
    if (why->visible && (!why->rule || (why->rule->kind == RULE_SCRATCH &&
                                        !g_str_equal(why->rule->path, why->inside) &&
                                        is_scaffold(policy, why->inside)))) {
        why->visible = FALSE;
        why->remark = g_strdup("inside, it only holds the way to what is granted below it");
    }
    if (!why->visible)
        explain_absence(why, policy, path);
    else if (why->rule->kind == RULE_SCRATCH)
        why->remark = g_strdup("not the host's: it starts empty and ends with the run");
    return g_steal_pointer(&why);
}

void why_free(Why *why)
{
    g_free(why->inside);
    g_free(why->remark);
    g_free(why);
}

const char *why_access(const Why *why)
{
    return why->rule && (why->visible || why->rule->kind == RULE_MASK)
               ? access_name(why->rule->access)
               : "none";
}
