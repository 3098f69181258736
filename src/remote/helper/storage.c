#include "remote/helper/storage.h"

#include "base/error.h"

enum {
    CONNECTIONS = 8
};

void storage_free(Storage *storage)
{
    storage->free(storage);
}

void storage_count(Storage *storage, gsize sent, gsize received)
{
    g_atomic_pointer_add(&storage->requests, 1);
    g_atomic_pointer_add(&storage->sent, (gssize)sent);
    g_atomic_pointer_add(&storage->received, (gssize)received);
}

gboolean storage_each(Storage *storage, guint count, ParallelFunc func, gpointer data,
                      const char *work, GError **error)
{
    return parallel_for_threads(CONNECTIONS, count, 1, func, data, storage->observer, work, error);
}

gboolean storage_forgive_absence(GError **error)
{
    if (g_error_matches(*error, BERTH_ERROR, ENOENT))
        g_clear_error(error);
    return !*error;
}
