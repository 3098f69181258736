/* Indexes for a stand-in .git that cannot be a copy of the host's. The repository is not changed.
 */
#pragma once

#include "tree/checkout.h"

/* Whether the index may list whole directories. git writes objects whenever it expands those, which
 * fails inside. */
gboolean git_index_is_sparse(GBytes *index);

/* The same entries, with each file listed. */
GBytes *git_index_expand(const Checkout *checkout, GBytes *index, GError **error);

/* The index of `commit`, made in the directory `scratch`. */
GBytes *git_index_from_commit(const Checkout *checkout, const char *commit, const char *scratch,
                              GError **error);
