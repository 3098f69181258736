/* Reads what git prints of a commit's tree and of the index. git checks little of it, and whoever
 * made the commit chose every byte. */
#pragma once

#include "tree/tree.h"

/* Adds a field of `git ls-tree -z`, "MODE TYPE ID\tPATH", below `prefix`. A submodule becomes a
 * directory, and its path and its commit are added to `submodules`. */
gboolean raw_add_entry(Tree *tree, GPtrArray *submodules, const char *prefix, const char *field,
                       GError **error);

/* As tree_finish(), but refuses the entries that it would drop. */
gboolean raw_finish_tree(Tree *tree, GError **error);

typedef struct {
    const char *path; /* points into the field; an untracked repository's ends in a slash */
    gboolean is_tracked;
    gboolean is_submodule;
} Listed;

/* Reads a field of `git ls-files -z -t -s -c -o`: "? PATH" or "TAG MODE ID STAGE\tPATH". */
gboolean raw_read_listed(const char *field, Listed *listed, GError **error);
