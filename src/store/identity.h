/* What tells a checkout from another at the same path, without writing to it: the inode number,
 * birth time and file handle of its root, of its .git, and of the directory that a .git file names.
 * An identity is JSON, as records hold it. */
#pragma once

#include "base/json.h"

typedef enum {
    LIKENESS_SAME,   /* wherever it is found */
    LIKENESS_LIKELY, /* the same one if it is at the same path */
    LIKENESS_UNSURE, /* to be taken for another, but no proof that the first has gone */
    LIKENESS_OTHER,
} Likeness;

/* Of the open directory `root`. NULL with errno. */
json_t *identity_read(int root);

/* The same by a resolved path. It follows no symlink. */
json_t *identity_read_path(const char *root);

/* A checkout that has since got its first git directory is still the same. */
Likeness identity_compare(const json_t *then, const json_t *now);

/* An id that a rename does not change. Without `with_git`, the one that it had before git init. */
char *identity_digest(const json_t *identity, gboolean with_git);

/* Whether the root, or with `or_git` its .git, is proved to have been made after `time`. */
gboolean identity_is_born_after(const json_t *identity, gint64 time, gboolean or_git);

/* Sets *moved to where git says that the worktree recorded at `root` is now, if that is another
 * place. FALSE if git's record cannot be read. */
gboolean identity_ask_git(const json_t *identity, const char *root, char **moved, GError **error);
