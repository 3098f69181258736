#include "workspace/downloads.h"

#include <sys/mount.h>

#include "base/dir.h"
#include "base/error.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/path.h"
#include "base/syscall.h"
#include "base/text.h"
#include "store/volume.h"
#include "workspace/foreign.h"
#include "workspace/layer.h"

enum {
    SEED_DEPTH = 3
};

/* Without the network a run seldom writes here, and making its layers on disk would cost more than
 * the rest of its start. The layers then go on a tmpfs, on kernels whose tmpfs can hold a layer. */
struct Downloads {
    const Store *store;
    gboolean online;
    char *memory; /* where the tmpfs is mounted, once it is */
    Scratch *scratch;
    GPtrArray *layers;
    GPtrArray *volumes;
    GPtrArray *groups;
};

Downloads *downloads_new(const Store *store, gboolean online)
{
    Downloads *downloads = g_new(Downloads, 1);
    *downloads = (Downloads){.store = store,
                             .online = online,
                             .layers = strings_new(),
                             .volumes = strings_new(),
                             .groups = strings_new()};
    return downloads;
}

static const char *use_disk(Downloads *downloads, GError **error)
{
    if (!downloads->scratch)
        downloads->scratch = scratch_new(downloads->store, error);
    return downloads->scratch ? downloads->scratch->path : NULL;
}

static const char *use_memory(Downloads *downloads)
{
    g_autofree char *path = path_join(downloads->store->path, "memory");
    if (!downloads->memory && dir_ensure(path, NULL) &&
        sys_mount(path, "tmpfs", 0, "mode=0700") == 0)
        downloads->memory = g_steal_pointer(&path);
    return downloads->memory;
}

static gboolean is_empty(const char *dir)
{
    g_auto(GStrv) names = dir_list_at(AT_FDCWD, dir);
    return names && !*names;
}

/* Returns what the run is to see, or NULL. With nothing below it, a layer needs no overlay. */
static char *mount_in(Downloads *downloads, const char *dir, const char *volume, const char *seed)
{
    g_autofree char *layer = g_strdup_printf("%s/%u", dir, downloads->layers->len);
    g_autofree char *work = g_strconcat(layer, ".work", NULL);
    g_autofree char *target = g_strconcat(layer, ".view", NULL);
    g_autoptr(GPtrArray) stack = g_ptr_array_new();
    g_ptr_array_add(stack, layer);
    g_ptr_array_add(stack, (char *)volume);
    if (seed)
        g_ptr_array_add(stack, (char *)seed);
    gboolean bare = !seed && is_empty(volume);
    if (mkdir(layer, 0700) < 0 ||
        (!bare && (mkdir(target, 0700) < 0 || !layer_mount(stack, work, target, NULL))))
        return NULL;
    g_ptr_array_add(downloads->layers, g_strdup(layer));
    g_ptr_array_add(downloads->volumes, g_strdup(volume));
    return bare ? g_steal_pointer(&layer) : g_steal_pointer(&target);
}

static void add_times(Hasher *hasher, const char *dir, guint depth)
{
    struct stat st;
    if (lstat(dir, &st) < 0 || !S_ISDIR(st.st_mode))
        return;
    hasher_add(hasher, &st.st_mtim, sizeof st.st_mtim);
    g_auto(GStrv) names = depth > 0 ? dir_list_at(AT_FDCWD, dir) : NULL;
    for (char **name = names; name && *name; name++) {
        g_autofree char *child = path_join(dir, *name);
        add_times(hasher, child, depth - 1);
    }
}

/* Copies the host's downloads into the volume. Comparing every file would take seconds, so only the
 * directories near the top are compared: a new package shows there. */
static gboolean copy_seed(const char *seed, const char *volume, GError **error)
{
    Hasher hasher;
    hasher_init(&hasher);
    add_times(&hasher, seed, SEED_DEPTH);
    g_autofree char *stamp = hash_to_id(hasher_finish(&hasher));
    g_autofree char *link = path_join(volume, ".berth-seed");
    g_autofree char *copied = file_read_link_at(AT_FDCWD, link);
    if (g_strcmp0(copied, stamp) == 0)
        return TRUE;
    unlink(link);
    return layer_fold(seed, volume, FOLD_FILL, error) &&
           (symlink(stamp, link) == 0 || errno == EEXIST ||
            error_errno(error, "cannot write '%s'", link));
}

static char *add(Downloads *downloads, const char *volume, const char *seed, GError **error)
{
    if (!foreign_regroup(volume, error))
        return NULL;
    if (seed && foreign_below(seed, downloads->online ? FOREIGN_SURVEY : FOREIGN_GLANCE)) {
        if (!copy_seed(seed, volume, error))
            return NULL;
        seed = NULL;
    }
    const char *memory = downloads->online ? NULL : use_memory(downloads);
    char *view = memory ? mount_in(downloads, memory, volume, seed) : NULL;
    if (view || !use_disk(downloads, error))
        return view;
    view = mount_in(downloads, downloads->scratch->path, volume, seed);
    if (view || (seed && !copy_seed(seed, volume, error)))
        return view;
    return g_strdup(volume);
}

char *downloads_add(Downloads *downloads, const char *group, const char *volume, const char *seed,
                    GError **error)
{
    char *view = add(downloads, volume, seed, error);
    if (downloads->groups->len < downloads->layers->len)
        g_ptr_array_add(downloads->groups, g_strdup(group));
    return view;
}

static gboolean is_in_memory(const Downloads *downloads, const char *layer)
{
    return downloads->memory && path_below(layer, downloads->memory);
}

/* Each package arrives by one rename, so that no other run finds half of one. */
static gboolean publish(Downloads *downloads, const char *layer, const char *volume, GError **error)
{
    if (is_empty(layer))
        return TRUE;
    if (!foreign_regroup(volume, error))
        return FALSE;
    if (!is_in_memory(downloads, layer))
        return layer_fold(layer, volume, FOLD_MOVE, error);
    if (!use_disk(downloads, error))
        return FALSE;
    g_autofree char *copy =
        g_strconcat(downloads->scratch->path, "/", path_name(layer), ".copy", NULL);
    return dir_ensure(copy, error) && layer_fold(layer, copy, FOLD_COPY, error) &&
           layer_fold(copy, volume, FOLD_MOVE, error);
}

gboolean downloads_publish(Downloads *downloads, GError **error)
{
    for (guint i = 0; i < downloads->layers->len; i++) {
        volume_drop_known_by_path(downloads->groups->pdata[i], downloads->layers->pdata[i]);
        if (!publish(downloads, downloads->layers->pdata[i], downloads->volumes->pdata[i], error))
            return FALSE;
    }
    return TRUE;
}

/* Each unmount waits for the other processors, so the tmpfs is left to go with the namespace. */
void downloads_free(Downloads *downloads)
{
    for (guint i = 0; i < downloads->layers->len; i++) {
        g_autofree char *view = g_strconcat(downloads->layers->pdata[i], ".view", NULL);
        if (!is_in_memory(downloads, view))
            umount2(view, MNT_DETACH);
    }
    g_clear_pointer(&downloads->scratch, scratch_free);
    g_ptr_array_unref(downloads->layers);
    g_ptr_array_unref(downloads->volumes);
    g_ptr_array_unref(downloads->groups);
    g_free(downloads->memory);
    g_free(downloads);
}
