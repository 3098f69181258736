/* Layers: directories in overlayfs's format, where a 0:0 character device (a whiteout) hides a name
 * and an opaque directory hides all below it. */
#pragma once

#include "base/observer.h"
#include "policy/settings.h"
#include "store/store.h"

typedef enum {
    FOLD_COPY,
    FOLD_LINK, /* hard links, so no file may be edited in place again; copies foreign files */
    FOLD_MOVE, /* moves the files out of the layer */
    FOLD_FILL, /* like FOLD_COPY, but only what is missing */
} FoldMode;

/* Lays the layer `from` over the plain directory `onto`, keeping times, modes and hard links.
 * Leaves out another user's files that cannot be read. */
gboolean layer_fold(const char *from, const char *onto, FoldMode mode, GError **error);

/* Where a workspace's overlay is mounted, in the mount namespace of each run. */
char *layer_mount_point(const Store *store);

/* Tries an overlay in the store. */
gboolean layer_probe(const Store *store, GError **error);

/* Whether the settings or the store's filesystem call for a copy instead of an overlay.
 * `is_known_to_mount` skips the probe. */
gboolean layer_wants_copy(const Store *store, const Settings *settings, gboolean is_known_to_mount,
                          Observer *observer, gboolean *copy, GError **error);

/* Mounts an overlay. `layers` runs from the writable one down, and has at least two; `work` is a
 * directory beside the first, which is made afresh. */
gboolean layer_mount(const GPtrArray *layers, const char *work, const char *target, GError **error);

/* The calls below take the layers of one snapshot, topmost first, and a path in them. */

/* Puts what the layers show at `path` into the directory `onto`, under the last part of the
 * path. */
gboolean layer_lift(const GPtrArray *layers, const char *path, int onto, FoldMode mode,
                    GError **error);
/* The names that the layers show in a directory. */
GPtrArray *layer_list(const GPtrArray *layers, const char *path);

/* These functions hide what lower layers have at `name`, or in the directory `name`. FALSE with
 * errno. */
gboolean layer_hide(int dir, const char *name);
gboolean layer_make_opaque(int dir, const char *name);
