#include "maintain/eviction.h"

#include "base/file.h"
#include "base/text.h"
#include "share/fingerprint.h"
#include "share/rule.h"

#define WEEK (NS_PER_SECOND * 7 * 24 * 60 * 60)

enum {
    KEPT_VERSIONS = 2,  /* of a step, for each checkout */
    KEPT_SNAPSHOTS = 8, /* for each checkout */
};

Plan *plan_new(const Catalog *catalog)
{
    Plan *plan = g_new(Plan, 1);
    *plan = (Plan){g_ptr_array_new(), g_hash_table_new(NULL, NULL), catalog->bytes};
    return plan;
}

void plan_free(Plan *plan)
{
    g_ptr_array_unref(plan->items);
    g_hash_table_unref(plan->chosen);
    g_free(plan);
}

void plan_add(Plan *plan, Item *item)
{
    g_ptr_array_add(plan->items, item);
    g_hash_table_add(plan->chosen, item);
    plan->bytes -= usage_release(&item->usage);
}

typedef struct {
    Item *item;
    gint64 last_use; /* the item's own, or that of an item on top of it */
    guint needed_by;
    gboolean wanted; /* the caller wants the item removed */
} Node;

/* An item on top of a snapshot sorts before that snapshot: it was used no later, and has more below
 * it. */
static int compare_nodes(gconstpointer left, gconstpointer right)
{
    const Node *a = *(Node *const *)left, *b = *(Node *const *)right;
    if (a->last_use != b->last_use)
        return a->last_use < b->last_use ? -1 : 1;
    return (int)b->item->needs->len - (int)a->item->needs->len;
}

typedef gboolean (*Wanted)(const Item *item, gconstpointer data);

static void add_in_order(Plan *plan, const Catalog *catalog, Wanted wanted, gconstpointer data,
                         gint64 max_size)
{
    g_autoptr(GHashTable) by_dir = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) nodes = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < catalog->items->len; i++) {
        Item *item = catalog->items->pdata[i];
        if (g_hash_table_contains(plan->chosen, item))
            continue;
        Node *node = g_new(Node, 1);
        *node = (Node){item, item->last_use, 0,
                       !item->in_use && item->status != STATUS_UNSAFE && wanted(item, data)};
        g_ptr_array_add(nodes, node);
        g_hash_table_insert(by_dir, item->dir, node);
    }
    for (guint i = 0; i < nodes->len; i++) {
        const Item *item = ((Node *)nodes->pdata[i])->item;
        for (guint j = 0; j < item->needs->len; j++) {
            Node *below = g_hash_table_lookup(by_dir, item->needs->pdata[j]);
            if (below) {
                below->needed_by++;
                below->last_use = MAX(below->last_use, item->last_use);
            }
        }
    }
    g_ptr_array_sort(nodes, compare_nodes);
    for (guint i = 0; i < nodes->len && plan->bytes > max_size; i++) {
        const Node *node = nodes->pdata[i];
        if (!node->wanted || node->needed_by > 0)
            continue;
        plan_add(plan, node->item);
        for (guint j = 0; j < node->item->needs->len; j++) {
            Node *below = g_hash_table_lookup(by_dir, node->item->needs->pdata[j]);
            if (below)
                below->needed_by--;
        }
    }
}

static gboolean is_in(const Item *item, gconstpointer set)
{
    return g_hash_table_contains((GHashTable *)set, item);
}

static int compare_made(gconstpointer left, gconstpointer right)
{
    gint64 a = (*(Item *const *)left)->manifest->made, b = (*(Item *const *)right)->manifest->made;
    return (a < b) - (a > b);
}

/* Counts `name` in `counts`, and returns how often it has been counted before. Takes over `name`.
 */
static guint count(GHashTable *counts, char *name)
{
    guint before = GPOINTER_TO_UINT(g_hash_table_lookup(counts, name));
    g_hash_table_insert(counts, name, GUINT_TO_POINTER(before + 1));
    return before;
}

/* Call for each snapshot from the newest to the oldest. A checkout's newest stays. So does a
 * snapshot with an adoptable step, if that is one of the step's last versions in the checkout, or
 * its last on a branch. */
static gboolean is_superseded(const Item *item, GHashTable *counts)
{
    const Manifest *snapshot = item->manifest;
    /* A snapshot of format 1 may be a checkout's former workspace, with outputs that nothing else
     * has. */
    if (!snapshot->lists_outputs)
        return FALSE;
    g_autofree char *holds = clearance_to_flags(&snapshot->holds);
    g_autofree char *denied = strings_join(snapshot->denied, " ");
    g_autofree char *owner = g_strjoin("\n", item->project, snapshot->checkout_id, holds, NULL);
    gboolean stays = count(counts, g_strdup(owner)) == 0;
    for (guint i = 0; i < snapshot->steps->len; i++) {
        const Step *step = snapshot->steps->pdata[i];
        if (rule_judge(&(Candidate){.snapshot = snapshot, .step = step}, NULL).miss)
            continue;
        g_autofree char *fingerprint = fingerprint_id(step->fingerprint);
        g_autofree char *name =
            g_strdup_printf("%s\n%s %s %s %d%d%d %s", owner, step->line, fingerprint, step->special,
                            step->is_partial, snapshot->shared, snapshot->names_real_paths, denied);
        if (count(counts, g_strconcat(name, "\nversion ", step->inputs_id, NULL)) > 0)
            continue;
        stays |= count(counts, g_strconcat(name, "\nbranch ", snapshot->branch, NULL)) == 0;
        stays |= count(counts, g_strdup(name)) < KEPT_VERSIONS;
    }
    /* A remote's snapshots, and a checkout's many scripts, must not pile up either. */
    return !stays || count(counts, g_strconcat(owner, "\nkept", NULL)) >= KEPT_SNAPSHOTS;
}

void plan_add_superseded(Plan *plan, const Catalog *catalog)
{
    g_autoptr(GPtrArray) snapshots = g_ptr_array_new();
    for (guint i = 0; i < catalog->items->len; i++) {
        Item *item = catalog->items->pdata[i];
        if (item->kind == ITEM_SNAPSHOT && item->manifest && !item->damaged)
            g_ptr_array_add(snapshots, item);
    }
    g_ptr_array_sort(snapshots, compare_made);
    g_autoptr(GHashTable) counts = string_set_new();
    g_autoptr(GHashTable) superseded = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < snapshots->len; i++) {
        Item *item = snapshots->pdata[i];
        if (item->manifest->is_composed || is_superseded(item, counts))
            g_hash_table_add(superseded, item);
    }
    add_in_order(plan, catalog, is_in, superseded, G_MININT64);
}

typedef struct {
    const Target *target;
    GHashTable *recent; /* the roots of checkouts that were used in the last week */
} Rules;

static gboolean is_evictable(const Item *item, gconstpointer data)
{
    const Rules *rules = data;
    return item_matches(item, rules->target->filter) &&
           (item->kind == ITEM_SNAPSHOT || item_is_compiler_cache(item) ||
            (item->kind == ITEM_WORKSPACE && rules->target->with_workspaces &&
             !item->has_only_copies && !g_hash_table_contains(rules->recent, item->checkout)));
}

void plan_add_until_fits(Plan *plan, const Catalog *catalog, const Target *target)
{
    g_autoptr(GHashTable) recent = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < catalog->items->len; i++) {
        const Item *item = catalog->items->pdata[i];
        if (item->kind != ITEM_SNAPSHOT && item->checkout &&
            item->last_use > time_now(CLOCK_REALTIME) - WEEK)
            g_hash_table_add(recent, item->checkout);
    }
    add_in_order(plan, catalog, is_evictable, &(Rules){target, recent},
                 target->max_size - catalog->kept);
}

void plan_add_unneeded(Plan *plan, const Catalog *catalog, GHashTable *items)
{
    if (g_hash_table_size(items) > 0)
        add_in_order(plan, catalog, is_in, items, G_MININT64);
}
