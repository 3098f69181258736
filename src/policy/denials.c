#include "policy/denials.h"

#include <string.h>

#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/mounts.h"
#include "policy/places.h"
#include "policy/presets.h"
#include "policy/registries.h"
#include "policy/rules.h"
#include "policy/typed_path.h"

#define ORIGIN_HISTORY "default: history would reveal a denied file"

enum {
    MAX_DENIED = 10000 /* each denial is a mount */
};

typedef struct {
    Policy *policy;
    GPtrArray *granted; /* the rules as they were before any denial */
    GPtrArray *denied;  /* resolved host paths */
    GPtrArray *mounts;  /* the host's; NULL if the user names no path */
} Denials;

/* The place inside at which `view` shows the host's `path`, unless another rule covers it. */
static char *find_place(const Denials *denials, const Rule *view, const char *path)
{
    g_autofree char *place =
        rule_shows_host(view) ? path_rebase(path, view->source, view->path) : NULL;
    return place && rules_find(denials->granted, place) == view ? g_steal_pointer(&place) : NULL;
}

static void deny_in_stage(Policy *policy, const char *host, const char *origin)
{
    const char *inner = path_below(host, policy->checkout);
    g_autofree char *glob = glob_escape(inner);
    g_autofree char *inside = path_join(policy->workspace, inner);
    if (!scope_is_denied(policy->scope, inner))
        g_ptr_array_add(policy->scope->denied, g_steal_pointer(&glob));
    if (policy->live)
        return;
    const Rule *above = rules_find(policy->rules, inside);
    if (path_has_git(inner))
        policy->scope->without_git = TRUE;
    if (above->kind == RULE_WORKSPACE && !path_has_git(inner)) {
        g_ptr_array_add(policy->scope->withheld, g_strdup(inner));
        rules_add(policy->rules, RULE_MASK, ACCESS_DENY, inside, host, origin);
    }
}

static gboolean deny_in_view(Denials *denials, const Rule *view, const Resolved *target,
                             const char *origin, GError **error)
{
    GPtrArray *rules = denials->policy->rules;
    if (rule_shows_host(view) && path_below(view->source, target->path)) {
        rules_add(rules, RULE_MASK, ACCESS_DENY, view->path, view->source, origin);
        return TRUE;
    }
    g_autofree char *place = find_place(denials, view, target->path);
    if (place && !target->failure)
        rules_add(rules, RULE_MASK, ACCESS_DENY, place, target->path, origin);
    else if (place && view->access == ACCESS_READ_WRITE && view->kind != RULE_LENT &&
             rules_find(rules, place)->kind != RULE_MASK)
        return error_set(error,
                         "it does not exist and lies in the read-write grant '%s' (%s), where "
                         "nothing could stop the command from creating it; create it first, or "
                         "narrow the grant",
                         view->source, view->origin);
    return TRUE;
}

/* Drops the seeds that hold a denied path. A seed is not a mount of the host, so it cannot be
 * masked in part. */
static void drop_seeds(Policy *policy, const char *denied)
{
    for (guint i = 0; i < policy->rules->len; i++) {
        Rule *rule = policy->rules->pdata[i];
        if (!rule->seed || !(path_below(rule->seed, denied) || path_below(denied, rule->seed)))
            continue;
        g_clear_pointer(&rule->seed, g_free);
        if (rule->kind == RULE_FILE)
            registries_clear_file(rule);
    }
}

/* An input that stands for a denied file is denied too. */
static void deny_followed(Policy *policy, const char *denied, const char *origin)
{
    const GPtrArray *pairs = policy->scope->followed;
    for (guint i = 0; i < pairs->len; i += 2) {
        g_autofree char *link = path_join(policy->checkout, pairs->pdata[i]);
        if (path_below(pairs->pdata[i + 1], denied))
            deny_in_stage(policy, link, origin);
    }
}

static gboolean deny(Denials *denials, const Resolved *target, const char *origin, GError **error)
{
    Policy *policy = denials->policy;
    if (path_below(policy->checkout, target->path))
        return error_set(error, "it covers the whole checkout, so nothing could run");
    guint before = policy->rules->len;
    g_ptr_array_add(denials->denied, g_strdup(target->path));
    drop_seeds(policy, target->path);
    deny_followed(policy, target->path, origin);
    if (path_below(target->path, policy->checkout))
        deny_in_stage(policy, target->path, origin);
    for (guint i = 0; i < denials->granted->len; i++)
        if (!deny_in_view(denials, denials->granted->pdata[i], target, origin, error))
            return FALSE;
    if (policy->rules->len == before)
        rules_add(policy->idle, RULE_MASK, ACCESS_DENY, target->path, target->path, origin);
    return TRUE;
}

static GPtrArray *find_aliases(const Denials *denials, const char *path)
{
    return denials->mounts ? mounts_find_aliases(denials->mounts, path) : strings_new();
}

static gboolean deny_with_aliases(Denials *denials, const Resolved *target, const char *origin,
                                  GError **error)
{
    g_autoptr(GPtrArray) aliases = find_aliases(denials, target->path);
    for (guint i = 0; i < aliases->len; i++)
        if (!deny(denials, &(Resolved){aliases->pdata[i], .failure = target->failure}, origin,
                  error))
            return FALSE;
    return deny(denials, target, origin, error);
}

/* The user may also mean a path that berth provides, such as /tmp/x or /berth/home/.ssh. */
static void deny_provided(Denials *denials, const char *path, const char *origin)
{
    const Rule *above = rules_find(denials->granted, path);
    gboolean provided =
        above ? above->kind != RULE_LINK && above->kind != RULE_WORKSPACE &&
                    !(rule_shows_host(above) && g_str_equal(above->path, above->source))
              : FALSE;
    for (guint i = 0; !above && i < denials->granted->len; i++)
        provided |= path_below(((Rule *)denials->granted->pdata[i])->path, path) != NULL;
    if (provided && !path_below(path, denials->policy->checkout))
        rules_add(denials->policy->rules, RULE_MASK, ACCESS_DENY, path, path, origin);
}

/* The paths that a setting names: itself, or the matches of its glob as of now. */
static GPtrArray *expand(Policy *policy, const Setting *setting)
{
    GPtrArray *paths = strings_new();
    g_autofree char *typed = typed_path_on_host(policy, setting);
    const char *wildcard = strpbrk(setting->value, "*?[");
    struct stat st;
    if (!wildcard || lstat(typed, &st) == 0)
        g_ptr_array_add(paths, g_strdup(typed));
    if (!wildcard)
        return paths;

    gsize tail = MIN(strlen(wildcard), strlen(typed) - 1);
    char *glob = typed + strlen(typed) - tail;
    while (glob[-1] != '/')
        glob--;
    g_autofree char *fixed = g_strndup(typed, (gsize)(glob - typed));
    g_autofree char *dir = resolve_to_path(fixed);
    if (g_str_has_suffix(glob, "/"))
        glob[strlen(glob) - 1] = 0;
    glob_expand(dir, glob, paths);
    if (path_below(dir, policy->checkout)) {
        g_autofree char *inner = glob_escape(path_below(dir, policy->checkout));
        g_ptr_array_add(policy->scope->denied, path_join(inner, glob));
    }
    if (paths->len == 0) {
        g_autofree char *whole = path_join(dir, glob);
        rules_add(policy->idle, RULE_MASK, ACCESS_DENY, whole, whole, setting->origin);
    }
    return paths;
}

static gboolean deny_settings(Denials *denials, const Settings *settings, GError **error)
{
    /* Paths that do not exist come last: such a path needs no rule if it lies below another
     * denial. */
    g_autoptr(GPtrArray) absent = rules_new();
    const Setting *setting;
    for (guint i = 0; (setting = settings_next(settings, KEY_DENY, &i));) {
        g_autoptr(GPtrArray) paths = expand(denials->policy, setting);
        if (denials->denied->len + absent->len + paths->len > MAX_DENIED)
            return error_set(error,
                             "cannot deny '%s' (%s): more than %d paths are denied; deny "
                             "their directories instead",
                             setting->value, setting->origin, MAX_DENIED);
        for (guint j = 0; j < paths->len; j++) {
            g_autoptr(Resolved) target = resolve_path(paths->pdata[j]);
            deny_provided(denials, target->path, setting->origin);
            target->failure = lstat(target->path, &(struct stat){0}) < 0 ? errno : 0;
            if (target->failure)
                rules_add(absent, RULE_MASK, ACCESS_DENY, target->path, setting->value,
                          setting->origin);
            else if (!deny_with_aliases(denials, target, setting->origin, error))
                return error_prefix(error, "cannot deny '%s' (%s)", setting->value,
                                    setting->origin);
        }
    }
    for (guint i = 0; i < absent->len; i++) {
        const Rule *rule = absent->pdata[i];
        if (!deny_with_aliases(denials, &(Resolved){rule->path, .failure = ENOENT}, rule->origin,
                               error))
            return error_prefix(error, "cannot deny '%s' (%s)", rule->source, rule->origin);
    }
    return TRUE;
}

/* Makes a file read-only wherever it is writable. A symlink then cannot be pointed elsewhere. */
static void pin(Denials *denials, const char *path)
{
    for (guint i = 0; i < denials->granted->len; i++) {
        const Rule *view = denials->granted->pdata[i];
        g_autofree char *place =
            view->access == ACCESS_READ_WRITE ? find_place(denials, view, path) : NULL;
        if (place)
            rules_add(denials->policy->rules, RULE_HOST, ACCESS_READ_ONLY, place, path,
                      ORIGIN_DEFAULT);
    }
}

static void pin_hops(Denials *denials, const Resolved *target)
{
    for (guint i = 0; i < target->hops->len; i++)
        pin(denials, ((Hop *)target->hops->pdata[i])->path);
}

/* A run that could write berth's store or config could widen the next one. */
static gboolean deny_own(Denials *denials, const char *path, gboolean is_dir, GError **error)
{
    g_autoptr(Resolved) target = resolve_path(path);
    gboolean writable = FALSE;
    for (guint i = 0; i < denials->granted->len; i++) {
        const Rule *view = denials->granted->pdata[i];
        if (!rule_shows_host(view))
            continue;
        if (path_below(view->source, target->path) && !g_str_has_prefix(view->origin, "preset"))
            return error_set(error, "cannot grant '%s' (%s): berth's own '%s' is never granted",
                             view->source, view->origin, target->path);
        writable |= view->access == ACCESS_READ_WRITE && path_below(target->path, view->source);
    }
    pin_hops(denials, target);
    if (target->failure == ENOENT && writable && is_dir) {
        g_ptr_array_add(denials->policy->to_create, g_strdup(target->path));
        target->failure = 0;
    }
    return (target->failure && !writable) ||
           deny_with_aliases(denials, target, ORIGIN_DEFAULT, error) ||
           error_prefix(error, "cannot keep berth's own '%s' out of the run", target->path);
}

/* Where a run writes the checkout directly, it could take the denials out of its config. */
static void protect_config(Denials *denials)
{
    g_autofree char *file = path_join(denials->policy->checkout, CONFIG_NAME);
    g_autoptr(Resolved) target = resolve_path(file);
    if (target->failure)
        return;
    pin_hops(denials, target);
    pin(denials, target->path);
}

static gboolean deny_defaults(Denials *denials, GError **error)
{
    g_autofree char *store = places_store();
    g_autofree char *config = places_config();
    g_autofree char *config_dir = path_parent(config);
    if (!deny_own(denials, store, TRUE, error) || !deny_own(denials, config_dir, TRUE, error) ||
        (g_file_test(config, G_FILE_TEST_IS_SYMLINK) && !deny_own(denials, config, FALSE, error)))
        return FALSE;

    protect_config(denials);
    g_auto(GStrv) secrets = presets_list("system", "deny_to_root");
    for (char **path = secrets; *path && geteuid() == 0; path++) {
        g_autoptr(Resolved) target = resolve_path(*path);
        if (!target->failure && !deny_with_aliases(denials, target, ORIGIN_DEFAULT, error))
            return FALSE;
    }
    return TRUE;
}

/* Every place on the host where the checkout keeps git's data. */
static GPtrArray *list_git_paths(const Denials *denials, const Checkout *checkout)
{
    GPtrArray *paths = checkout_submodules(checkout);
    g_ptr_array_add(paths, g_strdup(""));
    for (guint i = 0; i < paths->len; i++) {
        g_autofree char *inner = paths->pdata[i];
        paths->pdata[i] = g_build_filename(checkout->root, inner, ".git", NULL);
    }
    strings_add_once(paths, checkout->git_dir);
    strings_add_once(paths, checkout->common_dir);
    for (guint i = paths->len; i-- > 0;)
        g_ptr_array_extend_and_steal(paths, find_aliases(denials, paths->pdata[i]));
    return paths;
}

static gboolean history_reveals(Denials *denials, const Checkout *checkout, GError **error)
{
    Scope *scope = denials->policy->scope;
    g_autofree char *objects = path_join(checkout->common_dir, "objects");
    scope->without_git |= path_below_any(objects, denials->denied) ||
                          path_below_any(checkout->git_dir, denials->denied);
    if (scope->denied->len == 0 || scope->without_git)
        return TRUE;
    g_autoptr(GBytes) tracked =
        checkout_run_git(checkout, GIT_ARGS("ls-files", "-z", "--recurse-submodules"), 0, error);
    for (const char *path = NULL; tracked && (path = git_next_field(tracked, path));)
        scope->without_git |= scope_is_denied(scope, path);
    return tracked != NULL;
}

static gboolean protect_git(Denials *denials, const Checkout *checkout, GError **error)
{
    Policy *policy = denials->policy;
    if (!history_reveals(denials, checkout, error))
        return FALSE;
    g_autoptr(GPtrArray) paths = list_git_paths(denials, checkout);
    const char *origin = policy->hermetic ? ORIGIN_DEFAULT : ORIGIN_HISTORY;
    for (guint i = 0; i < denials->granted->len; i++) {
        const Rule *view = denials->granted->pdata[i];
        for (guint j = 0; rule_shows_host(view) && j < paths->len; j++) {
            g_autofree char *place = find_place(denials, view, paths->pdata[j]);
            if (view->access == ACCESS_READ_WRITE && path_below(view->source, paths->pdata[j]))
                return error_set(error,
                                 "cannot grant '%s' (%s): no run may write to the "
                                 "checkout's .git",
                                 view->source, view->origin);
            if (place && policy->scope->without_git)
                rules_add(policy->rules, RULE_MASK, ACCESS_DENY, place, paths->pdata[j], origin);
            else if (place && view->access == ACCESS_READ_WRITE)
                rules_add(policy->rules, RULE_HOST, ACCESS_READ_ONLY, place, paths->pdata[j],
                          ORIGIN_DEFAULT);
        }
    }
    g_autofree char *stand_in = path_join(policy->workspace, ".git");
    if (!policy->live && policy->scope->without_git)
        rules_add(policy->idle, RULE_MASK, ACCESS_DENY, stand_in, checkout->git_dir, origin);
    return TRUE;
}

gboolean denials_add_rules(Policy *policy, const Settings *settings, const Checkout *checkout,
                           GError **error)
{
    g_autoptr(GPtrArray) granted = g_ptr_array_new();
    g_autoptr(GPtrArray) denied = strings_new();
    g_ptr_array_extend(granted, policy->rules, NULL, NULL);
    gboolean named = settings_last(settings, KEY_DENY) || settings_last(settings, KEY_INPUT) ||
                     settings_last(settings, KEY_READ_ONLY) ||
                     settings_last(settings, KEY_READ_WRITE);
    Denials denials = {policy, granted, denied, named ? mounts_read() : NULL};
    gboolean done = deny_settings(&denials, settings, error) && deny_defaults(&denials, error) &&
                    (!checkout->git_dir || protect_git(&denials, checkout, error));
    g_clear_pointer(&denials.mounts, g_ptr_array_unref);
    return done;
}
