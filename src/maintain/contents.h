/* What a snapshot's layer holds, recorded soon after it is sealed so that it can be verified. */
#pragma once

#include "maintain/catalog.h"

gboolean contents_are_saved(const Item *snapshot);

/* Also makes files share their blocks with equal ones in the `others`, snapshots of the same
 * project: by a hard link if they agree in path, mode and time, else if the filesystem can. */
gboolean contents_save(const Store *store, const Item *snapshot, const GPtrArray *others,
                       GError **error);

/* How the layer differs from its record, or NULL if it does not. */
char *contents_verify(const Item *snapshot);
