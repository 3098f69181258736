/* Package downloads that runs share without waiting for each other.
 *
 * A run sees its project's volume over what the host has downloaded, and writes to a layer of its
 * own. When the run ends, that layer is moved into the volume. The host's directory is never
 * written. */
#pragma once

#include "store/store.h"

typedef struct Downloads Downloads;

/* `online` tells whether the run can download anything. */
Downloads *downloads_new(const Store *store, gboolean online);

/* Returns the directory to show to the run. `seed` is the host's, or NULL. */
char *downloads_add(Downloads *downloads, const char *group, const char *volume, const char *seed,
                    GError **error);

/* Call once the run's processes have ended. */
gboolean downloads_publish(Downloads *downloads, GError **error);

void downloads_free(Downloads *downloads);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Downloads, downloads_free)
