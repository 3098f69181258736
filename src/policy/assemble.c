#include "policy/assemble.h"

#include <string.h>

#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/compiler_caches.h"
#include "policy/connections.h"
#include "policy/denials.h"
#include "policy/environment.h"
#include "policy/expressible.h"
#include "policy/git_rules.h"
#include "policy/git_settings.h"
#include "policy/grants.h"
#include "policy/linked_inputs.h"
#include "policy/network.h"
#include "policy/presets.h"
#include "policy/quantity.h"
#include "policy/real_path.h"
#include "policy/record_rules.h"
#include "policy/registries.h"
#include "policy/rules.h"
#include "policy/search_path.h"
#include "policy/second_place.h"
#include "policy/system.h"
#include "policy/toolchains.h"
#include "policy/typed_path.h"
#include "policy/volumes.h"
#include "tree/hook_state.h"

static Limit limit_from(const Settings *settings, Key key)
{
    const Setting *setting = settings_last(settings, key);
    return setting ? (Limit){setting->number, g_strdup(setting->value), g_strdup(setting->origin)}
                   : (Limit){0};
}

static Policy *policy_new(const Settings *settings, const Checkout *checkout, const char *directory)
{
    Policy *policy = g_new0(Policy, 1);
    policy->checkout = g_strdup(checkout->root);
    policy->workspace = g_canonicalize_filename(settings_text(settings, KEY_PATH), "/");
    policy->directory = g_strdup(path_below(directory, checkout->root));
    policy->rules = rules_new();
    policy->idle = rules_new();
    policy->variables = environment_new();
    policy->exports = strings_new();
    policy->required_exports = strings_new();
    policy->to_create = strings_new();
    policy->missing = strings_new();
    policy->remarks = strings_new();
    policy->certificates = strings_new();
    policy->follows = strings_new();
    policy->scope = scope_new();
    policy->clearance = clearance_new(LABEL_PUBLIC);
    policy->writable = strings_new();
    policy->backend = settings_backend(settings);
    policy->live = settings_boolean(settings, KEY_LIVE);
    if (hook_state_is_committing() && !policy->live)
        policy->hook_dir = g_strdup(checkout->git_dir);
    policy->timeout = limit_from(settings, KEY_TIMEOUT);
    policy->memory = limit_from(settings, KEY_MEMORY);
    policy->pids = limit_from(settings, KEY_PIDS);
    policy->hosts = g_ptr_array_new_with_free_func((GDestroyNotify)allowed_host_free);
    policy->published = g_array_new(FALSE, FALSE, sizeof(PublishedPort));
    return policy;
}

static gboolean check_checkout(const Policy *policy, const Checkout *checkout, GError **error)
{
    if (checkout->bare)
        return error_set(error,
                         "'%s' is a bare repository, with no files to run on; use 'berth check'",
                         checkout->root);
    g_autofree char *home = resolve_to_path(g_get_home_dir());
    if (path_below(home, policy->checkout))
        return error_set(error,
                         "'%s' holds your home directory, so it cannot be the workspace; start "
                         "berth in a project",
                         policy->checkout);
    if (path_has_git(policy->directory))
        return error_set(error, "cannot start in a .git directory; start in the checkout");
    return TRUE;
}

/* The workspace needs a place of its own, where berth can make the directories above it. */
static gboolean check_workspace(const Policy *policy, const Settings *settings, GError **error)
{
    const Setting *setting = settings_last(settings, KEY_PATH);
    if (!setting)
        return TRUE;
    if (!g_path_is_absolute(setting->value))
        return error_set(error, "the path '%s' (%s) is not absolute", setting->value,
                         setting->origin);
    for (guint i = 0; i < policy->rules->len; i++) {
        const Rule *rule = policy->rules->pdata[i];
        if (path_below(rule->path, policy->workspace) ||
            (path_below(policy->workspace, rule->path) && rule->kind != RULE_SCRATCH))
            return error_set(error,
                             "the path '%s' (%s) collides with '%s'; choose one such as /src",
                             setting->value, setting->origin, rule->path);
    }
    return TRUE;
}

static void add_presets(GPtrArray *list, const char *key)
{
    g_auto(GStrv) items = presets_list("outputs", key);
    for (char **item = items; *item; item++)
        g_ptr_array_add(list, g_strdup(*item));
}

/* As in .gitignore, a glob without a slash in it matches at any depth. */
static char *anchor_output(const char *glob)
{
    g_autofree char *clean = g_canonicalize_filename(glob, "/");
    gboolean anchored = *glob == '/' || *glob == '.' ? strchr(glob, '/') && strchr(glob, '/')[1]
                                                     : strchr(clean + 1, '/') != NULL;
    return path_join(anchored ? "" : "**", clean + 1);
}

static gboolean add_scope(Policy *policy, const Settings *settings, GError **error)
{
    add_presets(policy->scope->markers, "markers");

    for (guint i = 0; i < settings->len; i++) {
        const Setting *setting = settings->pdata[i];
        if (setting->key == KEY_OUTPUTS)
            g_ptr_array_add(policy->scope->outputs, anchor_output(setting->value));
        if (setting->key == KEY_FOLLOWS)
            g_ptr_array_add(policy->follows, g_strdup(setting->value + (*setting->value == '/')));
        if (setting->key != KEY_INPUT && setting->key != KEY_EXPORT)
            continue;
        g_autofree char *path = typed_path_in_checkout(policy, setting, error);
        if (!path)
            return FALSE;
        if (path_has_git(path))
            return error_set(error, "'%s' (%s) lies in a .git", setting->value, setting->origin);
        /* A config file applies to every checkout, and not every checkout has every ignored
         * file. */
        g_autofree char *host = path_join(policy->checkout, path);
        struct stat st;
        if (setting->key == KEY_INPUT && lstat(host, &st) < 0 &&
            g_str_has_prefix(setting->origin, "flag"))
            return error_errno(error, "cannot find the input '%s'", setting->value);
        strings_add_once(setting->key == KEY_INPUT ? policy->scope->inputs : policy->exports, path);
        if (setting->key == KEY_EXPORT && g_str_has_prefix(setting->origin, "flag"))
            strings_add_once(policy->required_exports, path);
    }
    return TRUE;
}

/* A directory is lent under a layer, as tools keep caches in their dependencies. */
static gboolean lend_inputs(Policy *policy, const Settings *settings, GError **error)
{
    const Setting *setting;
    for (guint i = 0; (setting = settings_next(settings, KEY_INPUT, &i));) {
        g_autofree char *path = typed_path_in_checkout(policy, setting, NULL);
        g_autofree char *host = path_join(policy->checkout, path);
        g_autofree char *inside = path_join(policy->workspace, path);
        struct stat st;
        if (lstat(host, &st) < 0)
            continue;
        if (!*path || !(S_ISDIR(st.st_mode) || S_ISREG(st.st_mode)))
            return error_set(error,
                             "cannot lend '%s' (%s): a check takes a file or a directory below the "
                             "root, not a symlink",
                             setting->value, setting->origin);
        rules_add(policy->rules, S_ISDIR(st.st_mode) ? RULE_LENT : RULE_HOST,
                  S_ISDIR(st.st_mode) ? ACCESS_READ_WRITE : ACCESS_READ_ONLY, inside, host,
                  setting->origin);
        strings_add_once(policy->scope->withheld, path);
    }
    return TRUE;
}

static void set_default(Limit *limit, const char *name, Quantity quantity)
{
    if (limit->value)
        return;
    *limit = (Limit){0, presets_text("check", name), g_strdup(ORIGIN_DEFAULT)};
    quantity_parse(quantity, limit->text, &limit->value, NULL);
}

static void make_hermetic(Policy *policy, Purpose purpose)
{
    policy->hermetic = TRUE;
    if (path_has_git(policy->directory)) /* where git starts the hooks of a push */
        text_replace(&policy->directory, "");
    policy->scope->without_git = purpose != PURPOSE_CHECK_WITH_GIT;
    set_default(&policy->timeout, "timeout", QUANTITY_DURATION);
    set_default(&policy->pids, "pids", QUANTITY_COUNT);
}

Policy *policy_resolve(const Settings *settings, const Checkout *checkout, const char *directory,
                       Purpose purpose, GError **error)
{
    g_autoptr(Policy) policy = policy_new(settings, checkout, directory);
    if (purpose >= PURPOSE_CHECK)
        make_hermetic(policy, purpose);
    else if (purpose == PURPOSE_RUN && !check_checkout(policy, checkout, error))
        return NULL;
    if (!network_grants_add(policy, settings, purpose, error))
        return NULL;
    system_add_rules(policy, checkout);
    environment_add_defaults(policy);
    toolchains_add_rules(policy);
    registries_add_rules(policy);
    search_path_add_rules(policy);
    compiler_caches_add_rules(policy, settings);
    environment_add_settings(policy, settings);
    real_path_replace_in_variables(policy);
    record_rules_add(policy, settings);
    if (!check_workspace(policy, settings, error) || !add_scope(policy, settings, error) ||
        !grants_add_rules(policy, settings, checkout, error) ||
        !volumes_add_rules(policy, settings, checkout, error))
        return NULL;
    if (policy->hermetic && !lend_inputs(policy, settings, error))
        return NULL;
    compiler_caches_restrict(policy, settings);
    if (policy->live)
        git_rules_add_live(policy, checkout);
    linked_inputs_remark(policy, settings);
    search_path_add_linked(policy);
    grants_outrank_presets(policy);
    second_place_add_rules(policy, settings);
    registries_complete(policy);
    connections_complete(policy);
    /* Denials look for every path at which a file shows, so rules that have no effect are removed
     * first. */
    rules_rank(policy->rules, policy->idle);
    if (!denials_add_rules(policy, settings, checkout, error) ||
        (purpose == PURPOSE_RUN && !git_rules_allow_writing(policy, settings, checkout, error)))
        return NULL;
    if (!policy->live && !policy->scope->without_git)
        git_rules_add_stand_ins(policy, checkout);
    if (policy->live && !policy->scope->without_git)
        git_rules_complete_live(policy, checkout);
    git_settings_add(policy);
    rules_rank(policy->rules, policy->idle);
    return purpose == PURPOSE_FINGERPRINT || expressible_check(policy, policy->rules, error)
               ? g_steal_pointer(&policy)
               : NULL;
}
