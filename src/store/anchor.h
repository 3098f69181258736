/* Where a checkout was when something was stored for it, and the proof that it has gone. */
#pragma once

#include "store/identity.h"

/* An anchor holds the checkout's id, identity and resolved path, the mount point above it, and what
 * identifies the filesystem there across restarts. `project` is the checkout's project for as long
 * as it has no git.
 *
 * An anchor of an earlier berth is "path-only": it has no identity, and its path gives its id. */
json_t *anchor_new(const char *id, const char *root, json_t *identity, const char *project,
                   GError **error);

/* The name of the checkout's directory in checkouts/, or NULL if the anchor is incomplete. */
char *anchor_id(const json_t *anchor);

gboolean anchor_is_exactly(const json_t *anchor, const char *root, const json_t *identity);

/* Whether a checkout is proved to be younger than the path-only anchors in `dir`. */
gboolean anchor_predates(const char *dir, const json_t *identity);

/* Compares `identity` with the anchor's. `dir` is the anchored checkout's directory in
 * checkouts/. */
Likeness anchor_compare(const json_t *anchor, const char *dir, const json_t *identity);

/* NULL if the anchor names no absolute path. */
char *anchor_path(const json_t *anchor);

/* Whether the path is on the anchor's mount now, as far as can be told. */
gboolean anchor_holds(const json_t *anchor);

typedef enum {
    PRESENCE_UNKNOWN, /* see the reason */
    PRESENCE_THERE,
    PRESENCE_GONE, /* the filesystem is mounted, and has nothing or another checkout there */
} Presence;

/* `dir` is the checkout's, in checkouts/. *moved is set if git knows of a new path for it. */
Presence anchor_prove(const json_t *anchor, const char *dir, char **moved, char **reason);
