#include "maintain/catalog.h"

#include <string.h>

#include "base/dir.h"
#include "base/file.h"
#include "base/lock.h"
#include "base/path.h"
#include "base/text.h"
#include "store/anchor.h"
#include "store/volume.h"
#include "store/workspace_dir.h"

#define BUILD_GROUP "build"

void item_free(Item *item)
{
    g_free(item->dir);
    g_free(item->group);
    g_ptr_array_unref(item->tools);
    g_free(item->checkout);
    g_free(item->project);
    json_decref(item->anchor);
    g_clear_pointer(&item->manifest, manifest_free);
    g_ptr_array_unref(item->needs);
    g_free(item->reason);
    usage_clear(&item->usage);
    g_free(item);
}

/* Takes over `reason`. */
static void distrust(Item *item, char *reason)
{
    item->status = STATUS_UNSAFE;
    g_free(item->reason);
    item->reason = reason;
}

static void find_damaged(Item *item, const char *reason)
{
    item->damaged = TRUE;
    distrust(item, g_strdup(reason));
}

static void take_anchor(Item *item, const json_t *metadata)
{
    item->anchor = json_incref(json_object_get(metadata, "anchor"));
    item->checkout = anchor_path(item->anchor);
    item->status = item->anchor ? STATUS_PRESENT : STATUS_SHARED;
}

static void read_volume(const Store *store, Item *item)
{
    g_autofree char *file = path_join(item->dir, VOLUME_FILE);
    g_autoptr(json_t) metadata = json_read(file);
    g_autofree char *expected = volume_dir_from_metadata(store, metadata);
    take_anchor(item, metadata);
    item->in_use = lock_is_held(item->dir);
    if (!expected)
        find_damaged(item, "its metadata is missing or damaged");
    else if (!g_str_equal(expected, item->dir))
        find_damaged(item, "its metadata is that of another volume");
}

static void take_manifest(Item *item, const Manifest *snapshot)
{
    if (!item->project)
        item->project = g_strdup(path_name(snapshot->project_dir));
    for (guint i = 0; i < snapshot->steps->len; i++) {
        const Step *step = snapshot->steps->pdata[i];
        const char *program = step->name;
        g_autofree char *tool = g_strndup(program, strcspn(program, " "));
        if (step->kind != STEP_OTHER)
            strings_add_once(item->tools, tool);
    }
    for (guint i = 0; !snapshot->is_copy && i < snapshot->below->len; i++)
        g_ptr_array_add(item->needs,
                        snapshot_dir(snapshot->project_dir, snapshot->below->pdata[i]));
}

static void read_state(const Store *store, Item *item)
{
    g_autofree char *states = path_parent(item->dir);
    g_autofree char *owner = path_parent(states);
    g_autofree char *file = path_join(owner, CHECKOUT_FILE);
    g_autofree char *draft = path_join(item->dir, "draft");
    g_autoptr(json_t) metadata = json_read(file);
    g_autoptr(Manifest) base = workspace_dir_load_base(store, item->dir);
    take_anchor(item, metadata);
    item->manifest = manifest_load(store, draft);
    if (item->manifest || base)
        take_manifest(item, item->manifest ? item->manifest : base);
    item->has_only_copies =
        item->manifest ? item->manifest->has_only_copies : base && base->has_only_copies;
    if (base)
        strings_add_once(item->needs, base->dir);
    item->in_use = workspace_dir_is_held(item->dir, &item->last_use);

    g_autofree char *expected = anchor_id(item->anchor);
    if (!expected)
        find_damaged(item, "its checkout's metadata is missing or damaged");
    else if (!g_str_equal(expected, path_name(owner)))
        find_damaged(item, "its checkout's metadata is that of another checkout");
}

static void read_snapshot(const Store *store, Item *item)
{
    item->status = STATUS_SHARED;
    if (!g_str_equal(item->group, BUILD_GROUP)) {
        item->in_use = lock_is_held(item->dir);
        return;
    }
    const Manifest *snapshot = item->manifest = manifest_load(store, item->dir);
    g_autofree char *expected =
        snapshot ? snapshot_dir(snapshot->project_dir, path_name(item->dir)) : NULL;
    if (!snapshot || !g_str_equal(expected, item->dir)) {
        find_damaged(item, snapshot ? "its manifest is that of another project"
                                    : "its manifest is missing or damaged");
        return;
    }
    take_manifest(item, snapshot);
    item->checkout = g_strdup(snapshot->checkout);
    if (!snapshot->shared)
        item->reason = g_strdup("made under --no-share, so only its checkout starts from it");
}

static Item *item_read(const Store *store, ItemKind kind, const char *dir, const char *group)
{
    Item *item = g_new(Item, 1);
    *item = (Item){kind, g_strdup(dir), g_strdup(group), strings_new(), .needs = strings_new()};
    struct stat st;
    gboolean found = file_stat_at(AT_FDCWD, dir, &st);
    g_autofree char *inner = path_rebase(dir, store->path, "");
    g_auto(GStrv) parts = g_strsplit(inner, "/", 3);
    if (g_str_equal(parts[0], "projects"))
        item->project = g_strdup(parts[1]);
    item->last_use = found ? time_from_timespec(st.st_mtim) : 0;
    if (!found || !S_ISDIR(st.st_mode) || st.st_uid != geteuid())
        distrust(item, g_strdup(found && S_ISDIR(st.st_mode)
                                    ? "its directory belongs to another user"
                                    : "a symlink or a file stands in the place of its directory"));
    else
        (kind == ITEM_VOLUME      ? read_volume
         : kind == ITEM_WORKSPACE ? read_state
                                  : read_snapshot)(store, item);
    return item;
}

/* Adds the items that the path parts `steps` lead to from `dir`. A directory on the way that cannot
 * be listed becomes an unsafe item. `group` is NULL for volumes, whose directories are named after
 * their group. */
static void add_items(Catalog *catalog, const char *dir, const char *const *steps, ItemKind kind,
                      const char *group)
{
    g_auto(GStrv) names = *steps ? dir_list_at(AT_FDCWD, dir) : NULL;
    if (!names && (!*steps || errno != ENOENT) && !g_hash_table_contains(catalog->by_dir, dir)) {
        Item *item = item_read(catalog->store, kind, dir, group ? group : path_name(dir));
        g_ptr_array_add(catalog->items, item);
        g_hash_table_insert(catalog->by_dir, item->dir, item);
    }
    for (char **name = names; name && *name; name++) {
        g_autofree char *child = path_join(dir, *name);
        if (g_str_equal(*steps, "*") || g_str_equal(*steps, *name))
            add_items(catalog, child, steps + 1, kind, group);
    }
}

Catalog *catalog_read(const Store *store)
{
    static const struct {
        const char *top;
        const char *steps[5];
        ItemKind kind;
        const char *group;
    } places[] = {
        {"checkouts", {"*", "volumes", "*"}, ITEM_VOLUME, NULL},
        {"projects", {"*", "volumes", "*"}, ITEM_VOLUME, NULL},
        {"projects", {"*", "snapshots", "*"}, ITEM_SNAPSHOT, BUILD_GROUP},
        {"projects", {"*", "sources", "*", "*"}, ITEM_SNAPSHOT, "sources"},
        {"projects", {"*", "prepared", "*", "*"}, ITEM_SNAPSHOT, "prepared"},
        {"checkouts", {"*", WORKSPACES, "*"}, ITEM_WORKSPACE, BUILD_GROUP},
    };
    Catalog *catalog = g_new(Catalog, 1);
    *catalog = (Catalog){store,
                         g_ptr_array_new_with_free_func((GDestroyNotify)item_free),
                         g_hash_table_new(g_str_hash, g_str_equal),
                         ledger_new(),
                         0,
                         0};
    for (gsize i = 0; i < G_N_ELEMENTS(places); i++) {
        g_autofree char *top = path_join(store->path, places[i].top);
        add_items(catalog, top, places[i].steps, places[i].kind, places[i].group);
    }
    for (guint i = 0; i < catalog->items->len; i++) {
        const Item *item = catalog->items->pdata[i];
        for (guint j = 0; item->kind == ITEM_WORKSPACE && item->in_use && j < item->needs->len;
             j++) {
            Item *needed = g_hash_table_lookup(catalog->by_dir, item->needs->pdata[j]);
            if (needed)
                needed->in_use = TRUE;
        }
    }
    return catalog;
}

static void measure(Item *item, Ledger *ledger)
{
    item->usage = usage_measure(ledger, item->dir);
    if (item->usage.mount)
        distrust(item, g_strdup_printf("something is mounted in it, at '%s'", item->usage.mount));
}

void catalog_measure(Catalog *catalog)
{
    for (guint i = 0; i < catalog->items->len; i++) {
        Item *item = catalog->items->pdata[i];
        measure(item, catalog->ledger);
        catalog->bytes += item->usage.bytes;
    }
    g_autofree char *kept = path_join(catalog->store->path, "kept");
    catalog->kept = usage_of(kept);
}

static void prove(Item *item, const char *current)
{
    if (item->status != STATUS_PRESENT)
        return;
    char *reason = NULL;
    char *moved = NULL;
    g_autofree char *group = path_parent(item->dir);
    g_autofree char *owner = path_parent(group);
    Presence presence = anchor_prove(item->anchor, owner, &moved, &reason);
    if (moved) {
        g_free(item->checkout);
        item->checkout = moved;
    }
    if (presence == PRESENCE_UNKNOWN)
        distrust(item, reason);
    else if (presence == PRESENCE_GONE)
        item->status = STATUS_ORPHAN;
    else if (g_strcmp0(owner, current) == 0)
        item->status = STATUS_CURRENT;
}

void catalog_prove(Catalog *catalog, const char *current)
{
    for (guint i = 0; i < catalog->items->len; i++)
        prove(catalog->items->pdata[i], current);
}

void catalog_free(Catalog *catalog)
{
    g_hash_table_unref(catalog->by_dir);
    g_ptr_array_unref(catalog->items);
    ledger_free(catalog->ledger);
    g_free(catalog);
}

Item *item_examine(const Store *store, const Item *old, const char *current)
{
    Item *item = item_read(store, old->kind, old->dir, old->group);
    g_autoptr(Ledger) ledger = ledger_new();
    measure(item, ledger);
    g_clear_pointer(&item->usage.linked, g_ptr_array_unref);
    prove(item, current);
    return item;
}

gboolean item_matches(const Item *item, const char *filter)
{
    return !filter || g_str_equal(item->group, filter) || strings_contain(item->tools, filter);
}

gboolean item_is_compiler_cache(const Item *item)
{
    return item->kind == ITEM_VOLUME && g_str_equal(item->group, VOLUME_COMPILER_CACHE);
}

json_t *item_to_json(const Item *item)
{
    static const char *const kinds[] = {"volume", "state", "snapshot"};
    static const char *const statuses[] = {"CURRENT", "LIVE", "SHARED", "ORPHAN", "UNSAFE"};
    json_t *tools = json_array();
    for (guint i = 0; i < item->tools->len; i++)
        json_array_append_new(tools, json_text(item->tools->pdata[i]));
    return json_pack("{ss so so so so ss so sI sb sI so}", "kind", kinds[item->kind], "group",
                     json_text(item->group), "tools", tools, "checkout", json_text(item->checkout),
                     "project", json_text(item->project), "status", statuses[item->status],
                     "reason", json_text(item->reason), "bytes", (json_int_t)item->usage.bytes,
                     "in_use", item->in_use, "last_use",
                     (json_int_t)(item->last_use / NS_PER_SECOND), "path", json_text(item->dir));
}
