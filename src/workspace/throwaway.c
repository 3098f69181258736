#include "workspace/throwaway.h"

#include <fcntl.h>
#include <sys/mount.h>

#include "base/dir.h"
#include "base/text.h"
#include "workspace/foreign.h"
#include "workspace/layer.h"

Throwaway *throwaway_new(const Store *store, gboolean copy, GError **error)
{
    Scratch *scratch = scratch_new(store, error);
    if (!scratch)
        return NULL;
    Throwaway *throwaway = g_new(Throwaway, 1);
    *throwaway = (Throwaway){scratch, strings_new(), copy, 0};
    return throwaway;
}

char *throwaway_view(Throwaway *throwaway, const GPtrArray *below, const char *layer,
                     GError **error)
{
    g_autofree char *own = g_strdup_printf("%s/%u", throwaway->scratch->path, throwaway->count++);
    g_autofree char *work = g_strconcat(own, ".work", NULL);
    g_autofree char *view = g_strconcat(own, ".view", NULL);
    layer = layer ? layer : own;
    if (!dir_ensure(layer, error))
        return NULL;

    g_autoptr(GPtrArray) stack = g_ptr_array_new();
    g_ptr_array_add(stack, (char *)layer);
    gboolean copy = throwaway->copy;
    for (guint i = 0; i < below->len; i++) {
        g_auto(GStrv) names = dir_list_at(AT_FDCWD, below->pdata[i]);
        if (names && *names)
            g_ptr_array_add(stack, below->pdata[i]);
        copy = copy || foreign_below(below->pdata[i], FOREIGN_SURVEY);
    }
    if (stack->len > 1 && !copy && dir_ensure(view, NULL) && layer_mount(stack, work, view, NULL)) {
        g_ptr_array_add(throwaway->mounts, g_strdup(view));
        return g_steal_pointer(&view);
    }
    for (guint i = stack->len; i-- > 1;)
        if (!layer_fold(stack->pdata[i], layer, FOLD_COPY, error))
            return NULL;
    return g_strdup(layer);
}

void throwaway_free(Throwaway *throwaway)
{
    for (guint i = 0; i < throwaway->mounts->len; i++)
        umount2(throwaway->mounts->pdata[i], MNT_DETACH);
    g_ptr_array_unref(throwaway->mounts);
    scratch_free(throwaway->scratch);
    g_free(throwaway);
}
