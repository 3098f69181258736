#include "remote/helper/piece.h"

#include <time.h>
#include <zstd.h>

#include "base/error.h"

enum {
    LEVEL = 3,
    FRESH_SECONDS = 7 * 24 * 60 * 60,
};

static char *name_piece(const Hash *hash)
{
    g_autofree char *hex = hash_to_hex(*hash);
    return g_strconcat("v1/objects/", hex, NULL);
}

static GBytes *unpack(GBytes *packed, gsize max_size)
{
    gsize stored;
    const void *data = g_bytes_get_data(packed, &stored);
    gsize room = MIN(ZSTD_getFrameContentSize(data, stored), max_size);
    g_autofree char *content = g_malloc(room + 1);
    gsize size = ZSTD_decompress(content, room, data, stored);
    return ZSTD_isError(size) ? NULL : g_bytes_new_take(g_steal_pointer(&content), size);
}

GBytes *piece_get(Storage *storage, const Hash *hash, gsize max_size, GError **error)
{
    g_autofree char *name = name_piece(hash);
    g_autoptr(GError) cause = NULL;
    g_autoptr(GBytes) packed = storage->get(storage, name, ZSTD_compressBound(max_size), &cause);
    if (!packed) {
        if (storage_forgive_absence(&cause))
            g_set_error(error, BERTH_ERROR, EBADMSG, "'%s' is missing; it may have expired", name);
        else
            g_propagate_error(error, g_steal_pointer(&cause));
        return NULL;
    }
    Hash found = hash_bytes(packed);
    gboolean whole = hash_equal(&found, hash);
    GBytes *content = whole ? unpack(packed, max_size) : NULL;
    if (!content)
        g_set_error(error, BERTH_ERROR, EBADMSG, "'%s' is damaged: %s", name,
                    whole ? "it does not unpack within its size" : "it has another hash");
    return content;
}

gboolean piece_is_fresh(Storage *storage, const Hash *hash, gsize stored, gboolean *fresh,
                        GError **error)
{
    g_autofree char *name = name_piece(hash);
    Blob blob;
    *fresh = storage->head(storage, name, &blob, error) &&
             (blob.size < 0 || (gsize)blob.size == stored) &&
             (blob.time < 0 || blob.time > time(NULL) - FRESH_SECONDS);
    return storage_forgive_absence(error);
}

gboolean piece_put(Storage *storage, GBytes *content, gboolean force, Stored *stored,
                   GError **error)
{
    gsize size;
    const void *data = g_bytes_get_data(content, &size);
    gsize room = ZSTD_compressBound(size);
    g_autofree char *buffer = g_malloc(room);
    stored->stored = ZSTD_compress(buffer, room, data, size, LEVEL);
    if (ZSTD_isError(stored->stored))
        return error_set(error, "cannot compress: %s", ZSTD_getErrorName(stored->stored));
    g_autoptr(GBytes) packed = g_bytes_new_take(g_steal_pointer(&buffer), stored->stored);
    stored->hash = hash_bytes(packed);

    gboolean fresh = FALSE;
    if (!force && !piece_is_fresh(storage, &stored->hash, stored->stored, &fresh, error))
        return FALSE;
    g_autofree char *name = name_piece(&stored->hash);
    return fresh || storage->put(storage, name, packed, error);
}
