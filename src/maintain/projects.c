#include "maintain/projects.h"

#include <string.h>

#include "base/dir.h"
#include "base/file.h"
#include "base/lock.h"
#include "base/path.h"
#include "base/text.h"
#include "store/anchor.h"
#include "store/index.h"
#include "store/open.h"
#include "store/users.h"
#include "store/volume.h"

static gboolean is_missing(const char *path)
{
    struct stat st;
    return lstat(path, &st) < 0 && errno == ENOENT;
}

static gboolean anchor_has_gone(const json_t *anchor, const char *dir)
{
    g_autofree char *id = anchor_id(anchor);
    g_autofree char *moved = NULL;
    g_autofree char *reason = NULL;
    return id && anchor_prove(anchor, dir, &moved, &reason) == PRESENCE_GONE;
}

/* A checkout's directory in the store is removed only once the checkout is proved to have gone. */
static gboolean checkout_has_gone(const Store *store, const char *id)
{
    g_autofree char *dir = store_checkout_dir(store, id);
    g_autoptr(json_t) anchor = index_read_anchor(dir);
    return is_missing(dir) || (!lock_is_held(dir) && anchor_has_gone(anchor, dir));
}

static gboolean user_has_gone(const Store *store, const char *users, const char *name)
{
    if (g_str_has_prefix(name, USER_CHECKOUT))
        return checkout_has_gone(store, name + strlen(USER_CHECKOUT));
    if (!g_str_has_prefix(name, USER_REPOSITORY))
        return TRUE;
    g_autofree char *file = path_join(users, name);
    g_autoptr(json_t) metadata = json_read(file);
    return anchor_has_gone(json_object_get(metadata, "anchor"), users);
}

static char *name_users(const Store *store, const char *id)
{
    g_autofree char *project = store_project_dir(store, id);
    return path_join(project, USERS);
}

/* Adds the ids of the listed checkouts to `listed`, which may be NULL. */
static gboolean users_have_gone(const Store *store, const char *id, GHashTable *listed)
{
    g_autofree char *users = name_users(store, id);
    g_auto(GStrv) names = dir_list_at(AT_FDCWD, users);
    gboolean gone = names || errno == ENOENT;
    for (char **name = names; name && *name; name++) {
        if (listed && g_str_has_prefix(*name, USER_CHECKOUT))
            g_hash_table_add(listed, g_strdup(*name + strlen(USER_CHECKOUT)));
        gone = gone && user_has_gone(store, users, *name);
    }
    return gone;
}

/* A project is no orphan if it has an item that is unsafe, in use, or made by a checkout that still
 * exists. Adds the owners of workspaces to `placed`. */
static void spare_by_items(const Catalog *catalog, GHashTable *orphans, GHashTable *placed)
{
    for (guint i = 0; i < catalog->items->len; i++) {
        const Item *item = catalog->items->pdata[i];
        if (!item->project)
            continue;
        gboolean is_workspace = item->kind == ITEM_WORKSPACE;
        char *owner = is_workspace ? anchor_id(item->anchor) : NULL;
        if (owner)
            g_hash_table_add(placed, owner);
        const char *maker = !is_workspace && item->manifest ? item->manifest->checkout_id : "";
        if (g_hash_table_contains(orphans, item->project) &&
            (item->in_use || (is_workspace && item->status != STATUS_ORPHAN) ||
             (*maker && !checkout_has_gone(catalog->store, maker))))
            g_hash_table_remove(orphans, item->project);
    }
}

static gboolean spare_by_git(const Store *store, const Checkout *checkout, GHashTable *orphans)
{
    g_autofree char *id = store_find_project(store, checkout);
    if (id)
        g_hash_table_remove(orphans, id);
    return id != NULL;
}

/* An earlier berth kept no lists of users. If a checkout's project is unknown, every project
 * stays. */
static void spare_by_unlisted(const Store *store, const char *id, GHashTable *orphans)
{
    g_autofree char *dir = store_checkout_dir(store, id);
    g_autoptr(json_t) anchor = index_read_anchor(dir);
    g_autofree char *root = anchor_path(anchor);
    g_autofree char *moved = NULL;
    g_autofree char *reason = NULL;
    g_autoptr(Checkout) checkout = anchor_prove(anchor, dir, &moved, &reason) == PRESENCE_THERE
                                       ? checkout_find(moved ? moved : root, NULL)
                                       : NULL;
    g_hash_table_remove(orphans, json_get_string(anchor, "project"));
    if (!checkout || (checkout->git_dir ? !spare_by_git(store, checkout, orphans)
                                        : !*json_get_string(anchor, "project")))
        g_hash_table_remove_all(orphans);
}

GHashTable *projects_find_orphans(const Catalog *catalog, const Checkout *here)
{
    const Store *store = catalog->store;
    GHashTable *orphans = string_set_new();
    g_autoptr(GHashTable) placed = string_set_new();
    g_autofree char *projects = path_join(store->path, "projects");
    g_auto(GStrv) ids = dir_list_at(AT_FDCWD, projects);
    for (char **id = ids; id && *id; id++)
        if (!g_str_equal(*id, VOLUME_ALL_PROJECTS) && users_have_gone(store, *id, placed))
            g_hash_table_add(orphans, g_strdup(*id));
    spare_by_items(catalog, orphans, placed);
    if (g_hash_table_size(orphans) > 0 && here->git_dir)
        spare_by_git(store, here, orphans);

    g_autofree char *checkouts = path_join(store->path, "checkouts");
    g_auto(GStrv) names = dir_list_at(AT_FDCWD, checkouts);
    if (!names && errno != ENOENT)
        g_hash_table_remove_all(orphans);
    for (char **name = names; name && *name && g_hash_table_size(orphans) > 0; name++)
        if (!g_hash_table_contains(placed, *name) && !checkout_has_gone(store, *name))
            spare_by_unlisted(store, *name, orphans);
    return orphans;
}

gboolean projects_is_downloads(const Store *store, const Item *item)
{
    g_autofree char *project = store_project_dir(store, item->project);
    return volume_was_made_for_downloads(item->dir) && !users_have_claimed(project, item->group);
}

/* Removes the directory `name`, and those in it down to `depth`, if there is nothing else. */
static gboolean remove_empty(const char *parent, const char *name, guint depth)
{
    g_autofree char *dir = path_join(parent, name);
    g_auto(GStrv) names = dir_list_at(AT_FDCWD, dir);
    if (!names)
        return errno == ENOENT;
    for (char **child = names; depth > 0 && *child; child++)
        remove_empty(dir, *child, depth - 1);
    return rmdir(dir) == 0;
}

void projects_remove(Removal *removal, const char *id, const GPtrArray *items)
{
    const Store *store = removal->store;
    g_autofree char *dir = store_project_dir(store, id);
    g_autofree char *users = name_users(store, id);
    auto_fd int made = dir_make_at(AT_FDCWD, users, 0700);
    auto_fd int lock = lock_dir(users, LOCK_EX | LOCK_NB);
    if (lock < 0 || !users_have_gone(store, id, NULL)) {
        for (guint i = 0; i < items->len; i++)
            removal->tell(removal, items->pdata[i], "skipped",
                          "its project is no longer proved to have gone");
        return;
    }
    g_autoptr(GPtrArray) snapshots = g_ptr_array_new();
    for (guint i = 0; i < items->len; i++) {
        Item *item = items->pdata[i];
        if (item->kind == ITEM_SNAPSHOT)
            g_ptr_array_add(snapshots, item);
        else
            removal_take(removal, item);
    }
    removal_take_snapshots(removal, snapshots);
    if (remove_empty(dir, "snapshots", 0) && remove_empty(dir, "sources", 1) &&
        remove_empty(dir, "prepared", 1) && remove_empty(dir, "volumes", 0))
        store_discard(store, dir, NULL);
}

void projects_forget_checkouts(const Store *store)
{
    g_autofree char *projects = path_join(store->path, "projects");
    g_auto(GStrv) ids = dir_list_at(AT_FDCWD, projects);
    for (char **id = ids; id && *id; id++) {
        g_autofree char *users = name_users(store, *id);
        auto_fd int lock = lock_dir(users, LOCK_EX | LOCK_NB);
        g_auto(GStrv) names = lock < 0 ? NULL : dir_list_at(lock, "");
        for (char **name = names; name && *name; name++) {
            g_autofree char *dir = g_str_has_prefix(*name, USER_CHECKOUT)
                                       ? store_checkout_dir(store, *name + strlen(USER_CHECKOUT))
                                       : NULL;
            if (dir && is_missing(dir))
                unlinkat(lock, *name, 0);
        }
    }
}

static gboolean is_forgotten(const Store *store, const Item *item)
{
    if (item->kind != ITEM_SNAPSHOT && !item_is_compiler_cache(item))
        return FALSE;
    g_autofree char *project = store_project_dir(store, item->project);
    gint64 reset_at = store_read_reset_at(project);
    return reset_at && (item->manifest ? item->manifest->made : item->last_use) < reset_at;
}

void projects_plan_forgotten(Plan *plan, const Catalog *catalog, const char *filter)
{
    g_autoptr(GHashTable) forgotten = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < catalog->items->len; i++) {
        Item *item = catalog->items->pdata[i];
        if (item_matches(item, filter) && is_forgotten(catalog->store, item))
            g_hash_table_add(forgotten, item);
    }
    plan_add_unneeded(plan, catalog, forgotten);
}

guint projects_remove_forgotten(Removal *removal)
{
    const Store *store = removal->store;
    g_autoptr(Catalog) catalog = catalog_read(store);
    g_autoptr(Plan) plan = plan_new(catalog);
    projects_plan_forgotten(plan, catalog, NULL);
    removal_take_snapshots(removal, plan->items);
    guint staying = 0;
    for (guint i = 0; i < catalog->items->len; i++) {
        const Item *item = catalog->items->pdata[i];
        staying += path_below(item->dir, store->project_dir) && is_forgotten(store, item) &&
                   !is_missing(item->dir);
    }
    return staying;
}
