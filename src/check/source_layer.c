#include "check/source_layer.h"

#include "base/dir.h"
#include "base/error.h"
#include "base/path.h"
#include "tree/tree_file.h"
#include "workspace/layer.h"

enum {
    KEPT_PER_REPOSITORY = 2,
    /* If a commit differs by more than both of these, a new layer soon pays for itself. */
    FAR_CHANGES = 200,
    FAR_FRACTION = 20,
};

static SourceLayer *wrap(CachedLayer *cached, Tree *tree)
{
    SourceLayer *source = g_new(SourceLayer, 1);
    *source = (SourceLayer){cached, path_join(cached->dir, "layer"), tree, FALSE};
    return source;
}

static SourceLayer *open_kept(const Store *store, const char *dir)
{
    g_autoptr(CachedLayer) cached = layer_cache_open(store, dir);
    g_autofree char *file = path_join(dir, "tree");
    Tree *tree = cached ? tree_load(file) : NULL;
    return tree ? wrap(g_steal_pointer(&cached), tree) : NULL;
}

/* Removing a path through the overlay hides it in every layer below. */
static gboolean would_hide(const GArray *changes, const char *under)
{
    for (guint i = 0; under && i < changes->len; i++) {
        const Change *change = &g_array_index(changes, Change, i);
        g_autofree char *path = g_build_filename(under, "workspace", change_path(change), NULL);
        struct stat st;
        if (change->before && file_stat_at(AT_FDCWD, path, &st))
            return TRUE;
    }
    return FALSE;
}

static gboolean is_near(const SourceLayer *source, const Tree *wanted, const char *under)
{
    g_autoptr(GArray) changes = tree_diff(source->tree, wanted);
    return changes->len <= MAX(FAR_CHANGES, tree_size(wanted) / FAR_FRACTION) &&
           !would_hide(changes, under);
}

/* Files that `old` (may be NULL) has too are shared with `old`. */
static SourceLayer *make(const Store *store, const char *parent, const Origin *origin,
                         const Tree *wanted, const SourceLayer *old, GError **error)
{
    g_autoptr(Scratch) scratch = scratch_new(store, error);
    if (!scratch)
        return NULL;
    g_autofree char *built = path_join(scratch->path, "sources");
    g_autofree char *layer = path_join(built, "layer");
    g_autofree char *file = path_join(built, "tree");
    g_autofree char *path = path_join(layer, "workspace");
    if (!dir_ensure(path, error) || (old && !layer_fold(old->layer, layer, FOLD_LINK, error)))
        return NULL;
    auto_fd int workspace = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (workspace < 0 || fchmod(workspace, 0755) < 0) {
        error_errno(error, "cannot open '%s'", path);
        return NULL;
    }

    g_autoptr(Tree) empty = tree_new();
    g_autoptr(Tree) tree = tree_copy(wanted);
    g_autofree char *id = hash_random_id();
    g_autofree char *dir = path_join(parent, id);
    if (!exact_lay_out(origin, old ? old->tree : empty, tree, workspace, error) ||
        !tree_save(tree, file, error))
        return NULL;
    CachedLayer *cached = layer_cache_put(store, built, dir, error);
    return cached ? wrap(cached, g_steal_pointer(&tree)) : NULL;
}

SourceLayer *source_layer_open(const Store *store, const Origin *origin, const Tree *wanted,
                               const char *under, GError **error)
{
    g_autofree char *parent = layer_cache_dir(store, "sources", origin->objects->checkout);
    g_autoptr(GPtrArray) dirs = layer_cache_list(parent);
    g_autoptr(SourceLayer) old = NULL;
    for (guint i = 0; i < dirs->len; i++) {
        g_autoptr(SourceLayer) kept = open_kept(store, dirs->pdata[i]);
        if (kept && is_near(kept, wanted, under))
            return g_steal_pointer(&kept);
        if (!old)
            old = g_steal_pointer(&kept);
    }
    SourceLayer *source = make(store, parent, origin, wanted, old, error);
    g_clear_pointer(&old, source_layer_free);
    layer_cache_trim(store, parent, KEPT_PER_REPOSITORY);
    if (source)
        source->is_new = TRUE;
    return source;
}

void source_layer_free(SourceLayer *source)
{
    cached_layer_free(source->cached);
    tree_free(source->tree);
    g_free(source->layer);
    g_free(source);
}
