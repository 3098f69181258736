/* Resolves a host path, noting each symlink on the way. */
#pragma once

#include <glib.h>

/* A symlink that was followed. */
typedef struct {
    char *path;   /* the link's own path, resolved */
    char *text;   /* the link's text */
    char *target; /* where the link leads, resolved */
} Hop;

typedef struct {
    char *path;      /* without symlinks; a missing tail is kept as typed */
    int failure;     /* 0, or the errno at which the walk stopped */
    gboolean climbs; /* a typed ".." came after a symlink, and so does not undo what it seems to */
    GPtrArray *hops;
} Resolved;

/* `path` is absolute. */
Resolved *resolve_path(const char *path);
void resolved_free(Resolved *resolved);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Resolved, resolved_free)

/* Just the resolved path. */
char *resolve_to_path(const char *path);
/* Like resolve_to_path(), but the last part is not followed. */
char *resolve_parent(const char *path);

/* Whether the user cannot search a directory on the way. The calls above can pass such a directory,
 * as the launcher has capabilities over the user's own files. */
gboolean resolve_is_closed(const char *path);

gboolean glob_has_wildcard(const char *text);
/* A glob that matches exactly `text`. */
char *glob_escape(const char *text);

/* Adds the paths below the directory `dir` that the relative `glob` matches, as path_matches()
 * reads it. "**" enters neither symlinks nor .git. */
void glob_expand(const char *dir, const char *glob, GPtrArray *matches);
