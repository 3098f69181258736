/* Sends the content of a snapshot's files. */
#pragma once

#include "remote/helper/listing.h"
#include "remote/helper/storage.h"

/* Gives `listing`, whose nodes are below `root`, its chunks and packs. Packs of the earlier
 * listings `bases` are used again where that is worth it. `force` is as in piece_put(). */
gboolean upload_files(Storage *storage, Listing *listing, int root, const GPtrArray *bases,
                      gboolean force, GError **error);
