/* A list of the files in a snapshot's layer, with digests. It is saved soon after sealing, so that
 * the layer can be verified. */
#pragma once

#include "maintain/catalog.h"

gboolean contents_are_saved(const Item *snapshot);

/* Saves the list. Also makes files share their blocks with equal files in `others`, snapshots of
 * the same project: by a hard link if they agree in path, mode and time, else if the filesystem
 * can. */
gboolean contents_save(const Store *store, const Item *snapshot, const GPtrArray *others,
                       GError **error);

/* How the layer differs from its saved list, or NULL if it does not. */
char *contents_verify(const Item *snapshot);
