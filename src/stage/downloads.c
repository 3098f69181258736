#include "stage/downloads.h"

#include <sys/mount.h>

#include "base/dir.h"
#include "base/path.h"
#include "base/text.h"
#include "stage/layer.h"

struct Downloads {
    const Store *store;
    Scratch *scratch;
    GPtrArray *layers; /* each is also where its overlay is mounted */
    GPtrArray *volumes;
};

Downloads *downloads_new(const Store *store)
{
    Downloads *downloads = g_new(Downloads, 1);
    *downloads = (Downloads){store, NULL, strings_new(), strings_new()};
    return downloads;
}

char *downloads_add(Downloads *downloads, const char *volume, const char *seed, GError **error)
{
    if (!downloads->scratch && !(downloads->scratch = scratch_new(downloads->store, error)))
        return NULL;
    g_autofree char *layer =
        g_strdup_printf("%s/%u", downloads->scratch->path, downloads->layers->len);
    g_autofree char *work = g_strconcat(layer, ".work", NULL);
    if (!dir_ensure(layer, error))
        return NULL;

    g_autoptr(GPtrArray) stack = g_ptr_array_new();
    g_ptr_array_add(stack, layer);
    g_ptr_array_add(stack, (char *)volume);
    if (seed)
        g_ptr_array_add(stack, (char *)seed);
    if (!layer_mount(stack, work, layer, NULL))
        return !seed || layer_fold(seed, volume, FOLD_FILL, error) ? g_strdup(volume) : NULL;
    g_ptr_array_add(downloads->layers, g_strdup(layer));
    g_ptr_array_add(downloads->volumes, g_strdup(volume));
    return g_steal_pointer(&layer);
}

static void unmount_all(const Downloads *downloads)
{
    for (guint i = 0; i < downloads->layers->len; i++)
        umount2(downloads->layers->pdata[i], MNT_DETACH);
}

gboolean downloads_publish(Downloads *downloads, GError **error)
{
    unmount_all(downloads);
    for (guint i = 0; i < downloads->layers->len; i++)
        if (!layer_fold(downloads->layers->pdata[i], downloads->volumes->pdata[i], FOLD_MOVE,
                        error))
            return FALSE;
    return TRUE;
}

void downloads_free(Downloads *downloads)
{
    unmount_all(downloads);
    g_clear_pointer(&downloads->scratch, scratch_free);
    g_ptr_array_unref(downloads->layers);
    g_ptr_array_unref(downloads->volumes);
    g_free(downloads);
}
