/* Writes the files of a commit's tree, byte for byte. */
#pragma once

#include "base/observer.h"
#include "tree/commit.h"

/* Creates each of `entries`, files and symlinks, below `dir` and dates it `mtime`. Their
 * directories exist and their names are free. Sets FLAG_POINTER on them. */
gboolean blobs_write(const GitObjects *objects, GPtrArray *entries, int dir, gint64 mtime,
                     Observer *observer, GError **error);
