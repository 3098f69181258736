#include "launch/context.h"

#include "base/error.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/assemble.h"
#include "share/fingerprint.h"

#include "launch/input_links.h"
#include "policy/config.h"
#include "policy/for_check.h"
#include "policy/places.h"
#include "policy/toolchains.h"
#include "record/log.h"
#include "sandbox/namespace.h"
#include "store/durable.h"
#include "store/open.h"
#include "store/trust.h"
#include "store/users.h"
#include "tree/scan.h"
#include "tree/tree_file.h"

Context *context_new(const char *directory, Observer *observer, GError **error)
{
    g_autoptr(Context) context = g_new0(Context, 1);
    context->observer = observer;
    context->directory = g_strdup(directory);
    context->user = settings_new();
    context->repository = settings_new();
    context->settings = g_ptr_array_new();
    context->trusted_keys = strings_new();
    context->checkout = checkout_find(directory, error);
    return context->checkout ? g_steal_pointer(&context) : NULL;
}

static gboolean read_repository(Context *context, GError **error)
{
    g_autofree char *file = path_join(context->checkout->root, CONFIG_NAME);
    return context->checkout->bare ||
           config_read(file, context->checkout->root, context->repository, error);
}

static void list_trusted_keys(Context *context)
{
    /* `berth trust` does not cover flags, so if a flag gives public keys, those in the repository's
     * config do not count. */
    gboolean flagged = settings_last(context->flags, KEY_TRUSTED_KEYS) != NULL;
    const Setting *key;
    g_ptr_array_set_size(context->trusted_keys, 0);
    for (guint i = 0; (key = settings_next(context->settings, KEY_TRUSTED_KEYS, &i));)
        if (!flagged || !g_ptr_array_find(context->repository, key, NULL))
            g_ptr_array_add(context->trusted_keys, g_strdup(key->value));
}

/* --replay grants the domains that the replayed run had, though not its clearance. */
static gboolean add_replayed_domains(Settings *flags, GError **error)
{
    const char *run = settings_text(flags, KEY_REPLAY);
    if (!run || settings_last(flags, KEY_RECORD))
        return TRUE;
    g_autoptr(Store) store = store_open(error);
    g_autoptr(json_t) header = store ? log_find(store, run, error) : NULL;
    g_auto(Clearance) had = clearance_from_json(header);
    for (guint i = 0; i < had.domains->len; i++)
        if (!settings_add(flags, KEY_RECORD, had.domains->pdata[i], "flag --replay", NULL, error))
            return FALSE;
    return header != NULL;
}

gboolean context_read_settings(Context *context, Settings *flags, gboolean with_repository,
                               GError **error)
{
    g_autofree char *user = places_config();
    if (!config_read(user, context->checkout->root, context->user, error) ||
        (with_repository && !read_repository(context, error)))
        return FALSE;
    context->flags = flags;
    if (!add_replayed_domains(flags, error))
        return FALSE;
    for (guint i = 0; i < flags->len; i++)
        ((Setting *)flags->pdata[i])->base = g_strdup(context->directory);
    settings_view_section(context->settings, context->user, SECTION_TOP);
    settings_view_section(context->settings, context->repository, SECTION_TOP);
    settings_view_section(context->settings, flags, SECTION_TOP);
    list_trusted_keys(context);
    return TRUE;
}

static void read_repository_if_trusted(Context *context)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(Widening) widening =
        read_repository(context, &cause) ? context_find_widening(context, &cause) : NULL;
    if (widening && (context->repository->len == 0 || trust_check_whole(context->store, widening)))
        return;
    observer_tell(context->observer, NOTICE_WARNING, "checking without " CONFIG_NAME ": %s",
                  cause ? cause->message : "it is not trusted; review it with 'berth trust'");
    g_ptr_array_set_size(context->repository, 0);
}

/* Names each config key that applies to runs but is left out of this check. */
static void tell_left_out(const Context *context)
{
    g_autoptr(Settings) of_runs = g_ptr_array_new();
    g_autoptr(Settings) asked = g_ptr_array_new();
    settings_view_section(of_runs, context->user, SECTION_TOP);
    settings_view_section(of_runs, context->repository, SECTION_TOP);
    settings_view_section(asked, context->settings, SECTION_CHECK);
    settings_view_section(asked, context->flags, SECTION_TOP);
    g_autoptr(GPtrArray) names = strings_new();
    for (guint i = 0; i < of_runs->len; i++) {
        const Setting *setting = of_runs->pdata[i];
        if (key_info(setting->key)->in_checks != CHECKS_NEVER &&
            !settings_last(asked, setting->key) &&
            !g_ptr_array_find(context->settings, setting, NULL))
            strings_add_once(names, key_info(setting->key)->name);
    }
    g_autofree char *list = strings_join(names, ", ");
    if (names->len > 0)
        observer_tell(context->observer, NOTICE_STATUS,
                      "left out what the config gives only to runs (%s); a check takes flags, and "
                      "what is under 'check:'",
                      list);
}

gboolean context_open_for_check(Context *context, GError **error)
{
    if (!context_open_store(context, error))
        return FALSE;
    const char *project = settings_text(context->settings, KEY_PROJECT);
    read_repository_if_trusted(context);
    g_autoptr(Settings) selected = for_check_select(context->user, context->repository,
                                                    context->flags, context->checkout, error);
    if (!selected)
        return FALSE;
    g_ptr_array_set_size(context->settings, 0);
    g_ptr_array_extend(context->settings, selected, NULL, NULL);
    context->is_for_check = TRUE;
    list_trusted_keys(context);
    tell_left_out(context);
    if (g_strcmp0(project, settings_text(context->settings, KEY_PROJECT)) == 0)
        return TRUE;
    g_clear_pointer(&context->store, store_free);
    return context_open_store(context, error);
}

void context_free(Context *context)
{
    g_free(context->directory);
    g_clear_pointer(&context->checkout, checkout_free);
    g_ptr_array_unref(context->settings);
    g_ptr_array_unref(context->trusted_keys);
    g_ptr_array_unref(context->user);
    g_ptr_array_unref(context->repository);
    g_clear_pointer(&context->policy, policy_free);
    g_clear_pointer(&context->store, store_free);
    g_free(context);
}

gboolean context_open_store(Context *context, GError **error)
{
    context->store = store_open(error);
    return context->store && store_attach(context->store, context->checkout,
                                          settings_text(context->settings, KEY_PROJECT), error);
}

Widening *context_find_widening(const Context *context, GError **error)
{
    return widening_find(context->repository, context->user, context->checkout, error);
}

gboolean context_check_trust(const Context *context, GError **error)
{
    g_autoptr(Widening) widening = context_find_widening(context, error);
    if (!widening || trust_check(context->store, widening))
        return widening != NULL;
    guint more = widening->grants->len - 1;
    g_autofree char *rest = more ? g_strdup_printf(" and %u more", more) : g_strdup("");
    return error_set(error,
                     "the repository's config asks for '%s' (%s)%s, which is not trusted; review "
                     "it with 'berth trust'",
                     (char *)widening->grants->pdata[0], (char *)widening->origins->pdata[0], rest);
}

/* Keeps gc from taking the user's own volume for a toolchain's downloads. */
static gboolean claim_volumes(const Context *context, GError **error)
{
    const GPtrArray *rules = context->policy->rules;
    for (guint i = 0; context->store && i < rules->len; i++) {
        const Rule *rule = rules->pdata[i];
        if (rule->kind == RULE_SHARED_VOLUME && toolchains_keep_downloads_in(rule->source) &&
            !users_claim_volume(context->store, rule->source, error))
            return FALSE;
    }
    return TRUE;
}

gboolean context_resolve_policy(Context *context, GError **error)
{
    if (!input_links_judge(context->store, context->checkout->root, context->settings, error))
        return FALSE;
    context->policy = policy_resolve(context->settings, context->checkout, context->directory,
                                     PURPOSE_RUN, error);
    return context->policy && claim_volumes(context, error);
}

gboolean context_open_for_run(Context *context, GError **error)
{
    namespace_enter_if_possible();
    return context_open_store(context, error) && context_check_trust(context, error) &&
           context_resolve_policy(context, error);
}

gboolean context_preview_policy(Context *context, gboolean *trusted, GError **error)
{
    if (!context_open_store(context, error))
        return FALSE;
    g_autoptr(GError) cause = NULL;
    *trusted = context_check_trust(context, &cause);
    if (!*trusted)
        observer_tell(context->observer, NOTICE_WARNING, "no run starts yet: %s", cause->message);
    return context_resolve_policy(context, error);
}

Sources *context_scan(const Context *context, GError **error)
{
    g_autofree char *file = path_join(context->store->checkout_dir, SYNCED_LIST);
    g_autoptr(Tree) synced = tree_load(file);
    if (!synced)
        synced = tree_new_root();
    return scan_checkout(context->checkout, context->policy->scope, synced, "", context->observer,
                         error);
}

ShareRequest context_share_request(const Context *context, const Policy *policy, Request *request,
                                   const Sources *sources)
{
    return (ShareRequest){
        .store = context->store,
        .settings = context->settings,
        .policy = policy,
        .request = request,
        .fingerprint = fingerprint_new(context->store, policy, request ? request->variables : NULL),
        .trusted = context->trusted_keys,
        .tree = sources->tree,
        .head = sources->head};
}

gint64 context_max_size(const Context *context)
{
    return settings_number(context->settings, KEY_MAX_SIZE);
}
