#include "maintain/gc.h"

#include <string.h>

#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "maintain/eviction.h"
#include "maintain/projects.h"
#include "maintain/upkeep.h"
#include "sandbox/namespace.h"
#include "store/open.h"
#include "store/volume.h"

/* The user namespace lets berth into directories that a command has closed. A mount namespace would
 * keep it from seeing mounts come and go. */
static gboolean open_proved(Context *context, GError **error)
{
    auto_fd int proc = open("/proc", O_PATH | O_CLOEXEC);
    if (geteuid() != 0 && namespace_is_available())
        namespace_enter_user(proc, NULL);
    return (context->store = store_open(error)) && store_prove(context->store, error);
}

Catalog *gc_survey(Context *context, int *hold, GError **error)
{
    if (!open_proved(context, error) || !store_locate(context->store, context->checkout, error))
        return NULL;
    *hold = upkeep_hold(context->store);
    Catalog *catalog = catalog_read(context->store);
    catalog_measure(catalog);
    catalog_prove(catalog, context->store->checkout_dir);
    return catalog;
}

/* An unsafe item is reported whenever the request might cover it. */
static gboolean is_meant(const Item *item, const GcRequest *request, const char *current)
{
    if (item->kind == ITEM_SNAPSHOT || !item_matches(item, request->filter))
        return FALSE;
    if (request->orphans)
        return item->status == STATUS_ORPHAN || item->status == STATUS_UNSAFE;
    return request->max_size < 0 && current && path_below(item->dir, current);
}

static void select_of_checkouts(Plan *plan, const Catalog *catalog, const GcRequest *request,
                                Removal *removal)
{
    gboolean is_over = request->max_size >= 0 && request->max_size < catalog->bytes + catalog->kept;
    for (guint i = 0; i < catalog->items->len; i++) {
        Item *item = catalog->items->pdata[i];
        gboolean busy_snapshot = is_over && item->kind == ITEM_SNAPSHOT && item->in_use &&
                                 item_matches(item, request->filter);
        if (!busy_snapshot && !is_meant(item, request, removal->current))
            continue;
        if (item->status == STATUS_UNSAFE || item->in_use)
            removal->tell(removal, item, "skipped", item->in_use ? "in use" : item->reason);
        else
            plan_add(plan, item);
    }
}

static gboolean is_of_projects(const Item *item, GHashTable *projects)
{
    return item->status == STATUS_SHARED && item->project &&
           g_hash_table_contains(projects, item->project);
}

static void select_of_projects(Plan *plan, const Catalog *catalog, GHashTable *projects,
                               const char *filter, Removal *removal)
{
    g_autoptr(GHashTable) wanted = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < catalog->items->len; i++) {
        Item *item = catalog->items->pdata[i];
        if (!is_of_projects(item, projects) || !item_matches(item, filter))
            continue;
        if (item->kind == ITEM_SNAPSHOT || item_is_compiler_cache(item) ||
            projects_is_downloads(catalog->store, item)) {
            g_hash_table_add(wanted, item);
            continue;
        }
        g_autofree char *hint =
            g_strdup_printf("its project has gone, but it may hold your data; 'berth volume rm "
                            "%s/%s' removes it",
                            item->project, item->group);
        removal->tell(removal, item, "skipped", hint);
    }
    plan_add_unneeded(plan, catalog, wanted);
}

/* Workspaces go first, as they need snapshots. */
static void carry_out(const Plan *plan, GHashTable *projects, Removal *removal)
{
    g_autoptr(GPtrArray) snapshots = g_ptr_array_new();
    for (guint i = 0; i < plan->items->len; i++) {
        Item *item = plan->items->pdata[i];
        if (is_of_projects(item, projects))
            continue;
        if (item->kind == ITEM_SNAPSHOT)
            g_ptr_array_add(snapshots, item);
        else
            removal_take(removal, item);
    }
    removal_take_snapshots(removal, snapshots);

    g_autofree const char **ids = (const char **)g_hash_table_get_keys_as_array(projects, NULL);
    for (const char **id = ids; *id; id++) {
        g_autoptr(GPtrArray) items = g_ptr_array_new();
        for (guint i = 0; i < plan->items->len; i++) {
            Item *item = plan->items->pdata[i];
            if (is_of_projects(item, projects) && g_str_equal(item->project, *id))
                g_ptr_array_add(items, item);
        }
        projects_remove(removal, *id, items);
    }
}

gint64 gc_collect(const Catalog *catalog, const GcRequest *request, Removal *removal)
{
    g_autoptr(GHashTable) projects =
        request->orphans ? projects_find_orphans(catalog, request->here) : string_set_new();
    if (request->apply)
        store_sweep(catalog->store);
    g_autoptr(Plan) plan = plan_new(catalog);
    select_of_checkouts(plan, catalog, request, removal);
    select_of_projects(plan, catalog, projects, request->filter, removal);
    projects_plan_forgotten(plan, catalog, request->filter);
    if (request->max_size >= 0)
        plan_add_until_fits(plan, catalog, &(Target){request->max_size, request->filter, FALSE});
    if (!request->apply) {
        for (guint i = 0; i < plan->items->len; i++)
            removal->tell(removal, plan->items->pdata[i], "selected", NULL);
        return plan->bytes;
    }
    carry_out(plan, projects, removal);
    upkeep_forget_size(catalog->store);
    if (request->orphans) {
        removal_forget_checkouts(catalog->store);
        projects_forget_checkouts(catalog->store);
    }
    g_autoptr(Catalog) after = catalog_read(catalog->store);
    catalog_measure(after);
    return after->bytes;
}

gboolean gc_remove_shared_volume(Context *context, const char *name, Removal *removal,
                                 GError **error)
{
    if (!open_proved(context, error) ||
        !store_attach(context->store, context->checkout,
                      settings_text(context->settings, KEY_PROJECT), error))
        return FALSE;
    const Store *store = removal->store = context->store;
    g_auto(GStrv) parts = g_strsplit(name, "/", 2);
    gboolean elsewhere = parts[0] && parts[1];
    g_autofree char *dir = volume_dir(store, elsewhere ? parts[1] : name, NULL,
                                      elsewhere ? parts[0] : store->project_id);
    g_autoptr(Catalog) catalog = catalog_read(store);
    const Item *listed = g_hash_table_lookup(catalog->by_dir, dir);
    if (!listed || listed->kind != ITEM_VOLUME)
        return error_set(error,
                         "%s has no shared volume '%s'; 'berth state --details' lists them, and "
                         "'berth gc' removes a "
                         "checkout's own",
                         elsewhere ? "the store" : "this project", name);
    g_autoptr(Item) item = item_examine(store, listed, NULL);
    removal_take(removal, item);
    upkeep_forget_size(store);
    return TRUE;
}
