/* What overlapping runs of one workspace share under the back ends without namespaces. It lies in
 * the directory `shared` of their Launch, from the first run until overlap_restore():
 *
 *   layout/runs.json          the stage's directories, and the mappings of each run whose real
 *                             paths may be in the stage's symlinks
 *   layout/common/swaps.json  the journal of swaps; beside it, what they moved aside, and the
 *                             directories that can exist only once for all runs
 *   layout/slot-N/root        stands for /berth in one run, which holds a lock on slot-N
 *
 * A run takes the first free slot, so runs that follow one another have the same real paths. */
#pragma once

#include "sandbox/layout.h"

typedef struct Overlap Overlap;

/* Waits for the lock on `shared`, and takes a slot. */
Overlap *overlap_join(const char *shared, GError **error);

/* For layout_new(). */
const char *overlap_root(const Overlap *overlap);
Swaps *overlap_swaps(const Overlap *overlap);

/* Registers the run, translates the stage's symlinks for it, and releases the lock on `shared`. */
gboolean overlap_start(Overlap *overlap, const Layout *layout, GError **error);

/* Gives up the slot. Free the layout first. */
void overlap_free(Overlap *overlap);

/* See in_place_restore() and in_place_find_moved(). */
gboolean overlap_restore(const char *shared, const char *kept, gint64 *ended_at, GError **error);
char *overlap_find_moved(const char *shared, const char *spot);
