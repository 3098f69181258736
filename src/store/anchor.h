/* Where a checkout was when something was stored for it, and the proof that it has gone. */
#pragma once

#include "base/json.h"

/* The checkout's resolved path, the mount point above it, and what identifies the filesystem there
 * across restarts. */
json_t *anchor_record(const char *root, GError **error);

/* NULL if the record names no absolute path. */
char *anchor_path(const json_t *anchor);

/* Whether the path is on the recorded mount now, as far as can be told. */
gboolean anchor_holds(const json_t *anchor);

typedef enum {
    PRESENCE_UNKNOWN, /* see the reason */
    PRESENCE_THERE,
    PRESENCE_GONE, /* its filesystem is where it was, and has no such path */
} Presence;

Presence anchor_prove(const json_t *anchor, char **reason);
