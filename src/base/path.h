/* Paths as text. They are normalised: no ".", "..", doubled or trailing slash. The root of
 * relative paths is "". */
#pragma once

#include <glib.h>

enum {
    PATH_MAX_HOPS = 40 /* the symlinks that the kernel follows in one path */
};

/* Orders a directory right before everything in it. */
int path_compare(const char *a, const char *b);

/* What is left of `path` below `dir` ("" for `dir` itself), or NULL if it lies elsewhere. */
const char *path_below(const char *path, const char *dir);

/* Whether `path` is one of `dirs` or lies below one. */
gboolean path_below_any(const char *path, const GPtrArray *dirs);

char *path_join(const char *dir, const char *name);
char *path_parent(const char *path);
const char *path_name(const char *path);

/* `path` with its leading `from` replaced by `to`, or NULL if it is not below `from`. */
char *path_rebase(const char *path, const char *from, const char *to);

/* Whether any part is ".git", in any letter case. */
gboolean path_has_git(const char *path);

/* Whether a glob matches `path` or a directory above it. "*" stays within one part of the path;
 * a part that is "**" stands for any number of them. */
gboolean path_matches(const char *glob, const char *path);
