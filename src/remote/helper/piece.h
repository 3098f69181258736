/* Pieces: the compressed blocks of data that a remote stores, each named by its hash. */
#pragma once

#include "base/hash.h"
#include "remote/helper/storage.h"

/* Fetches a piece, verifies it and unpacks it. One that is damaged or too large is an error with
 * the code EBADMSG. */
GBytes *piece_get(Storage *storage, const Hash *hash, gsize max_size, GError **error);

/* Sets *fresh to whether the piece is on the remote, has this size, and is not about to expire. */
gboolean piece_is_fresh(Storage *storage, const Hash *hash, gsize stored, gboolean *fresh,
                        GError **error);

typedef struct {
    Hash hash;
    gsize stored;
} Stored;

/* Sends nothing if the piece is fresh there, unless `force` is set. */
gboolean piece_put(Storage *storage, GBytes *content, gboolean force, Stored *stored,
                   GError **error);
