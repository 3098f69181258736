#include "workspace/seal.h"

#include <stdio.h>
#include <unistd.h>

#include "base/dir.h"
#include "base/error.h"
#include "base/hash.h"
#include "base/path.h"
#include "base/text.h"
#include "store/census.h"
#include "store/step_index.h"
#include "store/usage.h"
#include "workspace/layer.h"

enum {
    MAX_LAYERS = 6
};

static gboolean move(const char *from, const char *to, GError **error)
{
    return rename(from, to) == 0 || error_errno(error, "cannot move '%s'", from);
}

/* Builds, in `sealed->dir`, one layer that holds all of `present`. */
static gboolean merge_layers(Manifest *sealed, const Manifest *present, GError **error)
{
    g_autoptr(GPtrArray) layers = manifest_layers(present);
    g_autofree char *layer = path_join(sealed->dir, "layer");
    if (!dir_ensure(layer, error))
        return FALSE;
    for (guint i = layers->len; i-- > 0;)
        if (!layer_fold(layers->pdata[i], layer, present->is_copy ? FOLD_COPY : FOLD_LINK, error))
            return FALSE;
    g_ptr_array_set_size(sealed->below, 0);
    sealed->upper_bytes = 0;
    sealed->bottom_bytes = usage_of(layer);
    manifest_share_inputs(present, sealed);
    return manifest_share_tree(present, sealed, error);
}

/* A chain is merged into one layer when it gets long, which slows every lookup, or heavy: what an
 * upper layer has replaced stays on disk for as long as the chain does. */
static gboolean needs_merge(Manifest *sealed, const Manifest *present)
{
    g_autofree char *layer = path_join(present->dir, "layer");
    if (present->is_copy || !g_str_equal(sealed->project_dir, present->project_dir))
        return TRUE;
    gint64 bytes = usage_of(layer);
    gboolean is_bottom = present->below->len == 0;
    sealed->upper_bytes = is_bottom ? 0 : present->upper_bytes + bytes;
    sealed->bottom_bytes = is_bottom ? bytes : present->bottom_bytes;
    return present->below->len >= MAX_LAYERS || sealed->upper_bytes > sealed->bottom_bytes / 2;
}

/* Clears the flags that only a draft needs, so that a draft on top of the snapshot can share its
 * tree file. */
static void clear_layer_flags(const Manifest *sealed, Tree *tree)
{
    for (guint i = 0; tree && i < tree_size(tree); i++)
        tree_entry(tree, i)->flags &= (guint16)~FLAG_IN_LAYER;
    if (tree)
        manifest_save_tree(sealed, tree, NULL);
}

/* The base link is set before the snapshot exists, so one rename both makes the snapshot and ends
 * the draft. */
static Manifest *publish(const WorkspaceDir *dir, const Manifest *present, GError **error)
{
    const Store *store = dir->store;
    g_autoptr(Manifest) sealed = manifest_copy(store, present, present->dir);
    g_autofree char *id = hash_random_id();
    if (store->project_dir && !g_str_equal(sealed->project_dir, store->project_dir)) {
        text_replace(&sealed->project_dir, store->project_dir);
        for (guint i = 0; i < sealed->steps->len; i++)
            text_replace(&((Step *)sealed->steps->pdata[i])->flaw,
                         "the checkout's move to this project");
    }
    g_autofree char *place = snapshot_dir(sealed->project_dir, id);
    g_autofree char *snapshots = path_parent(place);
    sealed->written = moment_now();
    sealed->is_composed = FALSE;
    g_autoptr(Scratch) scratch = NULL;
    if (needs_merge(sealed, present)) {
        if (!(scratch = scratch_new(store, error)))
            return NULL;
        g_free(sealed->dir);
        sealed->dir = path_join(scratch->path, "snapshot");
        sealed->is_copy = FALSE;
        if (!merge_layers(sealed, present, error))
            return NULL;
    }
    g_autoptr(Tree) tree = manifest_load_tree(present);
    g_free(sealed->census);
    sealed->census =
        tree && census_finds(present->dir, tree) ? census_take(sealed->dir) : g_strdup("damaged");
    /* The base link may dangle only while there is a draft to recover it from. */
    gboolean is_draft = !manifest_snapshot_id(present) && !present->is_copy;
    if (!dir_ensure(snapshots, error) || !manifest_save(sealed, error) ||
        (is_draft && !workspace_dir_set_base(dir, place, error)) ||
        !move(sealed->dir, place, error) ||
        (!is_draft && !workspace_dir_set_base(dir, place, error)))
        return NULL;
    text_replace(&sealed->dir, place);
    clear_layer_flags(sealed, tree);
    return g_steal_pointer(&sealed);
}

Manifest *seal_workspace(WorkspaceDir *dir, const Manifest *present, GError **error)
{
    auto_fd int pin = store_pin_snapshots(dir->store);
    g_autoptr(Manifest) sealed = publish(dir, present, error);
    if (!sealed || !step_index_publish(dir->store, sealed, sealed->dir, error))
        return NULL;
    step_index_withdraw(dir->store, present->project_dir, dir->path);
    gboolean stays = present->is_copy && g_str_equal(sealed->project_dir, present->project_dir);
    g_autoptr(Manifest) kept = stays ? manifest_copy(dir->store, present, present->dir) : NULL;
    if (kept)
        kept->has_news = FALSE;
    if (kept ? !manifest_save(kept, error) : !workspace_dir_drop_draft(dir, error))
        return NULL;
    return g_steal_pointer(&sealed);
}
