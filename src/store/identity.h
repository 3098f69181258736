/* An identity tells a checkout from another at the same path, without writing to it: the inode
 * number, birth time and file handle of its root, of its .git, and of the directory that a .git
 * file names. It is JSON, as an anchor stores it. */
#pragma once

#include "base/json.h"

typedef enum {
    LIKENESS_SAME,   /* the same checkout, wherever it is found */
    LIKENESS_LIKELY, /* the same checkout if it is at the same path */
    LIKENESS_UNSURE, /* treated as another checkout, but no proof that the first has gone */
    LIKENESS_OTHER,
} Likeness;

/* The identity of the open directory `root`. NULL with errno. */
json_t *identity_read(int root);

/* Like identity_read(), by a resolved path. Follows no symlink. */
json_t *identity_read_path(const char *root);

/* A checkout that has since got its first git directory is still the same. */
Likeness identity_compare(const json_t *then, const json_t *now);

/* An id that a rename does not change. Without `with_git`, the id that the checkout had before git
 * init. */
char *identity_digest(const json_t *identity, gboolean with_git);

/* Whether the root, or with `or_git` its .git, is proved to have been made after `time`. */
gboolean identity_is_born_after(const json_t *identity, gint64 time, gboolean or_git);

/* Sets *moved to where git says that the worktree last seen at `root` is now, if that is another
 * place. FALSE if git's file cannot be read. */
gboolean identity_ask_git(const json_t *identity, const char *root, char **moved, GError **error);
