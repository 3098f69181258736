#include "maintain/upkeep.h"

#include <sys/resource.h>

#include "base/dir.h"
#include "base/file.h"
#include "base/lock.h"
#include "base/path.h"
#include "base/text.h"
#include "maintain/contents.h"
#include "maintain/eviction.h"
#include "maintain/projects.h"
#include "maintain/removal.h"
#include "store/step_index.h"

enum {
    LOWEST_PRIORITY = 19,
    MAX_COMPARED = 8,
    /* If measuring the store took longer than QUICK_MS, the next measurement waits REST times as
     * long. */
    QUICK_MS = 100,
    REST = 50,
};

static char *find(const Store *store, const char *name)
{
    return g_build_filename(store->path, "upkeep", name, NULL);
}

static int compare_use(gconstpointer left, gconstpointer right)
{
    const Item *a = *(Item *const *)left, *b = *(Item *const *)right;
    return (a->last_use < b->last_use) - (a->last_use > b->last_use);
}

static void save_contents(const Catalog *catalog)
{
    for (guint i = 0; i < catalog->items->len; i++) {
        const Item *item = catalog->items->pdata[i];
        if (item->kind != ITEM_SNAPSHOT || item->status == STATUS_UNSAFE ||
            contents_are_saved(item))
            continue;
        g_autofree char *parent = path_parent(item->dir);
        g_autoptr(GPtrArray) others = g_ptr_array_new();
        for (guint j = 0; j < catalog->items->len; j++)
            if (j != i && path_below(((Item *)catalog->items->pdata[j])->dir, parent))
                g_ptr_array_add(others, catalog->items->pdata[j]);
        g_ptr_array_sort(others, compare_use);
        g_ptr_array_set_size(others, (gint)MIN(others->len, MAX_COMPARED));
        contents_save(catalog->store, item, others, NULL);
    }
}

static void carry_out(const Store *store, const Plan *plan)
{
    Removal removal = {.store = store, .only_unused = TRUE};
    g_autoptr(GPtrArray) snapshots = g_ptr_array_new();
    for (guint i = 0; i < plan->items->len; i++) {
        const Item *item = plan->items->pdata[i];
        if (item->kind == ITEM_SNAPSHOT)
            g_ptr_array_add(snapshots, (gpointer)item);
        else
            removal_take(&removal, item);
    }
    removal_take_snapshots(&removal, snapshots);
}

static void evict(const Store *store, gint64 max_size)
{
    g_autofree char *file = find(store, "measured.json");
    g_autoptr(json_t) last = json_read(file);
    gint64 began = time_now(CLOCK_REALTIME), took = json_get_integer(last, "took");
    if (took > QUICK_MS * NS_PER_MS && ABS(began - json_get_integer(last, "at")) < took * REST)
        return;
    g_autoptr(Catalog) catalog = catalog_read(store);
    gint64 spent = time_now(CLOCK_PROCESS_CPUTIME_ID);
    catalog_measure(catalog);
    took = time_now(CLOCK_PROCESS_CPUTIME_ID) - spent;
    if (catalog->bytes + catalog->kept > max_size)
        catalog_prove(catalog, NULL);
    g_autoptr(Plan) plan = plan_new(catalog);
    plan_add_until_fits(plan, catalog, &(Target){max_size, NULL, TRUE});
    carry_out(store, plan);
    g_autoptr(json_t) metadata =
        json_pack("{sI sI sI sI}", "at", (json_int_t)began, "took", (json_int_t)took, "bytes",
                  (json_int_t)plan->bytes, "kept", (json_int_t)catalog->kept);
    json_write(file, metadata, NULL);
}

static void keep_up(const Store *store, gint64 max_size)
{
    store_sweep(store);
    g_autoptr(Catalog) catalog = catalog_read(store);
    /* List new snapshots before older ones go, as the older lists spare most of the hashing. */
    save_contents(catalog);
    g_autoptr(Plan) plan = plan_new(catalog);
    plan_add_superseded(plan, catalog);
    projects_plan_forgotten(plan, catalog, NULL);
    carry_out(store, plan);
    evict(store, max_size);
    step_index_sweep(store);
}

static void pass_on(const Store *store, gint64 max_size, Observer *observer)
{
    g_autofree char *file = find(store, "measured.json");
    g_autoptr(json_t) last = json_read(file);
    gint64 kept = json_get_integer(last, "kept"), bytes = json_get_integer(last, "bytes") + kept;
    if (bytes <= max_size)
        return;
    g_autofree char *size = text_format_size(bytes);
    g_autofree char *kept_size = text_format_size(kept);
    observer_tell(
        observer, NOTICE_STATUS,
        "the store is over max_size with %s that are not evicted: volumes, the "
        "builds of checkouts used in the last week, and %s in '%s/kept'; see 'berth state'",
        size, kept_size, store->path);
}

static void start(const Store *store, gint64 max_size, Observer *observer)
{
    pass_on(store, max_size, observer);
    g_autofree char *queue = find(store, "waiting");
    g_autofree char *work = find(store, "working");
    dir_ensure(queue, NULL);
    dir_ensure(work, NULL);
    /* An upkeep that is still waiting for its turn will see this run's changes too. */
    auto_fd int waiting = lock_dir(queue, LOCK_EX | LOCK_NB);
    if (waiting < 0 || !lock_detach_with(waiting))
        return;
    setpriority(PRIO_PROCESS, 0, LOWEST_PRIORITY);
    int working = lock_dir(work, LOCK_EX);
    flock(STDIN_FILENO, LOCK_UN);
    if (working >= 0)
        keep_up(store, max_size);
    _exit(0);
}

void upkeep_schedule(const Context *context)
{
    store_unlock(context->store);
    if (!store_check_present(context->store, NULL))
        return;
    start(context->store, context_max_size(context), context->observer);
    durable_schedule(context->store);
}

int upkeep_hold(const Store *store)
{
    g_autofree char *queue = find(store, "waiting");
    g_autofree char *work = find(store, "working");
    int waiting = lock_dir(queue, LOCK_SH);
    fd_close(&waiting);
    return lock_dir(work, LOCK_SH);
}

void upkeep_forget_size(const Store *store)
{
    g_autofree char *file = find(store, "measured.json");
    unlink(file);
}
