/* The install step of a check.
 *
 * Its result is kept under a key of the step, the toolchain and the files that it sees, and it sees
 * nothing of the commit but those. So two commits share a result only if each would have made it.
 */
#pragma once

#include "check/check.h"

typedef struct {
    CachedLayer *result; /* NULL if the step ran and did not succeed */
    Ending ending;       /* of the step, if it ran */
} Prepared;

gboolean prepare_dependencies(const Check *check, const Tree *tree, Prepared *prepared,
                              GError **error);
