/* The index of a stand-in .git. Nothing here changes the repository. */
#pragma once

#include "base/hash.h"
#include "tree/checkout.h"

/* A digest of the entries without their inode numbers and times, which differ between equal
 * checkouts. Sizes count: git takes a file of another size for changed without reading it.
 * `id_size` is the size of a git object's id in bytes. FALSE if the format is unknown. */
gboolean git_index_identify(GBytes *index, gsize id_size, Hash *identity);

/* Whether the index may list whole directories. To expand those, git writes to the repository,
 * which fails inside. */
gboolean git_index_is_sparse(GBytes *index);

/* Returns the index with each file listed. */
GBytes *git_index_expand(const Checkout *checkout, GBytes *index, GError **error);

/* The index of `commit`, made in the directory `scratch`. */
GBytes *git_index_from_commit(const Checkout *checkout, const char *commit, const char *scratch,
                              GError **error);
