/* Edits to a commit's tree before it is checked. Each function leaves the tree finished. */
#pragma once

#include "tree/tree.h"

/* Makes `path` what it is in `from`: a file, a whole directory, or nothing. Fails if neither tree
 * has it. */
gboolean pins_apply(Tree *tree, const Tree *from, const char *path, GError **error);

/* Takes out `path` with all below it, and any file or symlink that stands where it needs a
 * directory. Returns whether there was something to take out. */
gboolean pins_make_room(Tree *tree, const char *path);
