#include "maintain/removal.h"

#include <stdio.h>

#include "base/dir.h"
#include "base/error.h"
#include "base/file.h"
#include "base/lock.h"
#include "base/path.h"
#include "store/anchor.h"
#include "store/index.h"
#include "store/workspace_dir.h"

#define IN_USE "in use"

static void tell(Removal *removal, const Item *item, const char *outcome, const char *detail)
{
    if (removal->tell)
        removal->tell(removal, item, outcome, detail);
}

static void finish(Removal *removal, const Item *item, const char *aside, const char *note)
{
    struct stat st;
    if (dir_remove_at(AT_FDCWD, aside) && lstat(aside, &st) < 0 && errno == ENOENT) {
        tell(removal, item, "removed", note);
        return;
    }
    g_autofree char *detail =
        g_strdup_printf("part of it is left at '%s': %s", aside, g_strerror(errno));
    tell(removal, item, "failed", detail);
}

/* A killed run's edits are the user's, so they outlast its workspace. *note says where. */
static gboolean empty_workspace(WorkspaceDir *state, char **note, GError **error)
{
    g_autofree char *place = NULL;
    if (!workspace_dir_keep_layer(state, FALSE, &place, error))
        return FALSE;
    if (place)
        *note = g_strdup_printf("what a killed run wrote is kept in '%s'", place);
    state->is_private = FALSE;
    return TRUE;
}

/* Returns where the item went. If NULL without an error, *note says why it stays. */
static char *set_aside(const Removal *removal, const Item *item, char **note, GError **error)
{
    /* No run may be about to create a lock file in a workspace that is being removed. */
    g_autofree char *states = path_parent(item->dir);
    g_autofree char *owner = path_parent(states);
    auto_fd int lock =
        lock_dir(item->kind == ITEM_WORKSPACE ? owner : item->dir, LOCK_EX | LOCK_NB);
    g_autoptr(GError) cause = NULL;
    g_autoptr(WorkspaceDir) state = lock >= 0 && item->kind == ITEM_WORKSPACE
                                        ? workspace_dir_visit(removal->store, item->dir, &cause)
                                        : NULL;
    if (lock < 0 || (cause && cause->code != ENOENT)) {
        *note = g_strdup(cause || errno == EWOULDBLOCK ? IN_USE
                         : errno == ENOENT             ? "already gone"
                                                       : g_strerror(errno));
        return NULL;
    }
    g_autoptr(Item) now = item_examine(removal->store, item, removal->current);
    if (now->status != item->status || now->status == STATUS_UNSAFE) {
        *note = g_strdup(now->reason                    ? now->reason
                         : now->status == STATUS_ORPHAN ? "its checkout has gone meanwhile"
                                                        : "its checkout is there again");
        return NULL;
    }
    if (removal->only_unused && now->last_use != item->last_use) {
        *note = g_strdup(IN_USE);
        return NULL;
    }
    if (state && !empty_workspace(state, note, error))
        return NULL;
    return store_set_aside(removal->store, item->dir, error);
}

void removal_take(Removal *removal, const Item *item)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *note = NULL;
    g_autofree char *aside = set_aside(removal, item, &note, &error);
    if (aside)
        finish(removal, item, aside, note);
    else
        tell(removal, item, error ? "failed" : "skipped", error ? error->message : note);
}

static void count_needs(GHashTable *counts, const Item *item, int change)
{
    for (guint i = 0; i < item->needs->len; i++) {
        int count = GPOINTER_TO_INT(g_hash_table_lookup(counts, item->needs->pdata[i]));
        g_hash_table_insert(counts, item->needs->pdata[i], GINT_TO_POINTER(count + change));
    }
}

typedef struct {
    char *aside;
    const char *refusal;
    GError *error;
} Fate;

/* Runs hold the store's lock from choosing a snapshot until they have made it their base. */
static void set_snapshots_aside(const Removal *removal, const GPtrArray *items, Fate *fates)
{
    auto_fd int lock = lock_dir(removal->store->path, LOCK_EX);
    g_autoptr(Catalog) now = catalog_read(removal->store);
    g_autoptr(GHashTable) counts = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < now->items->len; i++)
        count_needs(counts, now->items->pdata[i], 1);

    for (guint i = 0; i < items->len; i++) {
        const Item *item = g_hash_table_lookup(now->by_dir, ((Item *)items->pdata[i])->dir);
        auto_fd int held =
            item && !item->in_use && lock >= 0 ? lock_dir(item->dir, LOCK_EX | LOCK_NB) : -1;
        if (held < 0)
            fates[i].refusal = item ? IN_USE : "already gone";
        else if (!removal->repairing &&
                 (item->status == STATUS_UNSAFE || g_hash_table_lookup(counts, item->dir)))
            fates[i].refusal = "something that stays needs it";
        else if ((fates[i].aside = store_set_aside(removal->store, item->dir, &fates[i].error)))
            count_needs(counts, item, -1);
    }
}

void removal_take_snapshots(Removal *removal, const GPtrArray *items)
{
    if (items->len == 0)
        return;
    g_autofree Fate *fates = g_new0(Fate, items->len);
    set_snapshots_aside(removal, items, fates);
    for (guint i = 0; i < items->len; i++) {
        g_autofree char *aside = fates[i].aside;
        g_autoptr(GError) error = fates[i].error;
        if (aside)
            finish(removal, items->pdata[i], aside, NULL);
        else
            tell(removal, items->pdata[i], error ? "failed" : "skipped",
                 error ? error->message : fates[i].refusal);
    }
}

static gboolean remove_if_empty(int dir, const char *name)
{
    return unlinkat(dir, name, AT_REMOVEDIR) == 0 || errno == ENOENT;
}

void removal_forget_checkouts(const Store *store)
{
    g_autofree char *checkouts = path_join(store->path, "checkouts");
    g_auto(GStrv) names = dir_list_at(AT_FDCWD, checkouts);
    for (char **name = names; name && *name; name++) {
        g_autofree char *dir = path_join(checkouts, *name);
        g_autofree char *file = path_join(dir, CHECKOUT_FILE);
        auto_fd int lock = lock_dir(dir, LOCK_EX | LOCK_NB);
        if (lock < 0 || !remove_if_empty(lock, WORKSPACES) || !remove_if_empty(lock, "volumes"))
            continue;
        g_autoptr(json_t) metadata = json_read(file);
        g_autofree char *reason = NULL;
        g_autofree char *moved = NULL;
        const json_t *anchor = json_object_get(metadata, "anchor");
        g_autofree char *id = anchor_id(anchor);
        if (g_strcmp0(id, *name) == 0 &&
            anchor_prove(anchor, dir, &moved, &reason) == PRESENCE_GONE)
            store_discard(store, dir, NULL);
    }
    index_sweep(store);
}
