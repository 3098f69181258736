#include "policy/grants.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/linked_inputs.h"
#include "policy/rules.h"
#include "policy/typed_path.h"

/* A grant of something in the checkout. */
typedef struct {
    char *path; /* relative to the checkout */
    Access access;
    const char *origin;
} Inner;

/* Only the last name may be missing, and it must not be a dangling symlink. */
static gboolean can_make(const char *typed, const Resolved *resolved)
{
    g_autofree char *path = g_strdup(typed);
    for (gsize end = strlen(path); end > 1 && path[end - 1] == '/'; end--)
        path[end - 1] = 0;
    g_autofree char *parent = path_parent(path);
    return resolved->failure == ENOENT && lstat(path, &(struct stat){0}) < 0 &&
           g_file_test(parent, G_FILE_TEST_IS_DIR) && !rules_is_device(resolved->path);
}

static gboolean check_grant(const Policy *policy, const Resolved *resolved, GError **error)
{
    if (resolved->climbs)
        return error_set(error, "'..' follows a symlink there; name '%s' if that is what you mean",
                         resolved->path);
    if (resolved->failure == ENOENT)
        return error_set(error, "it does not exist");
    if (resolved->failure)
        return error_set(error, "%s", g_strerror(resolved->failure));
    if (path_below(policy->workspace, resolved->path) &&
        !path_below(resolved->path, policy->checkout))
        return error_set(error, "the workspace '%s' has to lie there; name what is needed in it",
                         policy->workspace);
    if (path_below(resolved->path, "/proc") || path_below(resolved->path, "/berth") ||
        g_str_equal(resolved->path, "/dev") || path_below(resolved->path, "/dev/pts"))
        return error_set(error, "the sandbox has its own '%s'", resolved->path);
    return TRUE;
}

/* A symlink in the checkout has to work from the workspace too, where ".." leads elsewhere. */
static void mirror_hops(Policy *policy, const Resolved *resolved, const char *origin)
{
    for (guint i = 0; i < resolved->hops->len; i++) {
        const Hop *hop = resolved->hops->pdata[i];
        g_autofree char *inside = path_rebase(hop->path, policy->checkout, policy->workspace);
        if (!inside)
            continue;
        strings_add_once(policy->scope->inputs, path_below(hop->path, policy->checkout));
        g_autofree char *dir = path_parent(inside);
        g_autofree char *lands = g_canonicalize_filename(hop->text, dir);
        if (!g_path_is_absolute(hop->text) && !path_below(lands, policy->workspace) &&
            !path_below(policy->workspace, lands))
            rules_add(policy->rules, RULE_LINK, ACCESS_READ_ONLY, lands, hop->target, origin);
    }
}

static gboolean add_grant(Policy *policy, const Setting *setting, GArray *inners, GError **error)
{
    Access access = setting->key == KEY_READ_ONLY ? ACCESS_READ_ONLY : ACCESS_READ_WRITE;
    g_autofree char *typed = typed_path_on_host(policy, setting);
    g_autoptr(Resolved) resolved = resolve_path(typed);
    if (access == ACCESS_READ_WRITE && can_make(typed, resolved)) {
        strings_add_once(policy->missing, resolved->path);
        resolved->failure = 0;
    }
    if (resolve_is_closed(typed))
        resolved->failure = EACCES;
    if (!check_grant(policy, resolved, error))
        return FALSE;
    mirror_hops(policy, resolved, setting->origin);

    const char *inner = path_below(resolved->path, policy->checkout);
    if (!inner) {
        rules_grant(policy->rules, resolved, access, setting->origin);
        return TRUE;
    }
    if (path_has_git(inner) && access == ACCESS_READ_WRITE)
        return error_set(error, "no run may write to the checkout's .git");
    rules_add_hops(policy->rules, resolved, setting->origin);
    g_array_append_val(inners, ((Inner){g_strdup(inner), access, setting->origin}));
    return TRUE;
}

/* Sources keep coming from the stage, or they would show the host's dates. Anything else in the
 * checkout is bound from the host. */
static gboolean add_inner(Policy *policy, const Checkout *checkout, const Inner *inner,
                          GError **error)
{
    g_autofree char *host = path_join(policy->checkout, inner->path);
    g_autofree char *inside = path_join(policy->workspace, inner->path);
    const Rule *above = rules_find(policy->rules, host);
    if (above && above->kind == RULE_HOST)
        rules_add(policy->rules, RULE_HOST, inner->access, host, host, inner->origin);
    else
        rules_add(policy->rules, RULE_LINK, ACCESS_READ_ONLY, host, inside, inner->origin);
    if (path_has_git(inner->path))
        return TRUE;

    gboolean staged = !policy->live && !*inner->path;
    gboolean is_missing = strings_contain(policy->missing, host);
    if (!policy->live && !staged && !is_missing &&
        !checkout_has_sources(checkout, inner->path, &staged, error))
        return FALSE;
    if (!staged && !policy->live)
        strings_add_once(is_missing ? policy->scope->covered : policy->scope->withheld,
                         inner->path);
    rules_add(policy->rules, staged ? RULE_WORKSPACE : RULE_HOST, inner->access, inside,
              staged ? inner->path : host, inner->origin);
    return TRUE;
}

static void inner_clear(gpointer inner)
{
    g_free(((Inner *)inner)->path);
}

gboolean grants_add_rules(Policy *policy, const Settings *settings, const Checkout *checkout,
                          GError **error)
{
    const Setting *live = policy->live ? settings_last(settings, KEY_LIVE) : NULL;
    rules_add(policy->rules, live ? RULE_HOST : RULE_WORKSPACE, ACCESS_READ_WRITE,
              policy->workspace, live ? policy->checkout : "",
              live ? live->origin : ORIGIN_DEFAULT);

    g_autoptr(GArray) inners = g_array_new(FALSE, FALSE, sizeof(Inner));
    g_array_set_clear_func(inners, inner_clear);
    g_autoptr(Settings) linked = linked_inputs_follow(policy, settings, error);
    if (!linked)
        return FALSE;
    for (guint i = 0; i < settings->len + linked->len; i++) {
        const Setting *setting =
            i < settings->len ? settings->pdata[i] : linked->pdata[i - settings->len];
        if ((setting->key == KEY_READ_ONLY || setting->key == KEY_READ_WRITE) &&
            !add_grant(policy, setting, inners, error))
            return error_prefix(error, "cannot grant '%s' (%s)", setting->value, setting->origin);
    }
    for (guint i = 0; i < inners->len; i++)
        if (!add_inner(policy, checkout, &g_array_index(inners, Inner, i), error))
            return FALSE;
    return TRUE;
}

static gboolean is_presets_grant(const Rule *rule)
{
    return rule->kind == RULE_HOST && g_str_has_prefix(rule->origin, "preset ") &&
           g_str_equal(rule->path, rule->source);
}

void grants_outrank_presets(Policy *policy)
{
    g_autoptr(GPtrArray) writable = strings_new();
    for (guint i = 0; i < policy->rules->len; i++) {
        const Rule *rule = policy->rules->pdata[i];
        if (rule->kind != RULE_HOST || rule->access != ACCESS_READ_WRITE)
            continue;
        /* Whoever grants the whole home has not asked to change the toolchains in it. */
        g_autofree char *home = resolve_to_path(g_get_home_dir());
        if (!path_below(home, rule->path))
            strings_add_once(writable, rule->path);
    }
    for (guint i = policy->rules->len; writable->len > 0 && i-- > 0;) {
        const Rule *rule = policy->rules->pdata[i];
        if (is_presets_grant(rule) && path_below_any(rule->path, writable))
            g_ptr_array_add(policy->idle, g_ptr_array_steal_index(policy->rules, i));
    }
}
