/* Objects: compressed blobs that are named by their hash. */
#pragma once

#include "base/hash.h"
#include "remote/helper/storage.h"

/* Verifies it, then unpacks it. What is damaged or too large is an error with the code EBADMSG. */
GBytes *piece_get(Storage *storage, const Hash *hash, gsize max_size, GError **error);

/* Sets *fresh to whether it is there, has this size, and is not about to expire. */
gboolean piece_is_fresh(Storage *storage, const Hash *hash, gsize stored, gboolean *fresh,
                        GError **error);

typedef struct {
    Hash hash;
    gsize stored;
} Stored;

/* Sends nothing if the object is fresh there, unless `force` is set. */
gboolean piece_put(Storage *storage, GBytes *content, gboolean force, Stored *stored,
                   GError **error);
