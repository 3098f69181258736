/* Files of another owner or group than the process's. A user namespace knows only those two ids,
 * and overlayfs refuses to copy up a file that has another (EOVERFLOW). So berth copies a directory
 * with such files instead of mounting it.
 *
 * Each layer of a snapshot or an overlay, and each volume of downloads, has one group throughout.
 */
#pragma once

#include <glib.h>
#include <sys/stat.h>

/* How many entries of a host directory are examined. */
typedef enum {
    FOREIGN_GLANCE = 32, /* cheap enough for every run */
    FOREIGN_SURVEY = 4096,
} ForeignEffort;

gboolean foreign_file(const struct stat *st);

/* Whether one of these layers of the store is foreign. */
gboolean foreign_layers(const GPtrArray *layers);

/* Whether a foreign entry is found below `dir`. Entries nearest to the top are examined first. */
gboolean foreign_below(const char *dir, ForeignEffort effort);

/* Gives a volume of downloads the process's group, if it has another. */
gboolean foreign_regroup(const char *volume, GError **error);
