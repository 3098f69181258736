/* The install step of a check.
 *
 * What the step installs is cached under a digest of the step, the toolchain and the files that it
 * is shown. It sees no other file of the commit. So two commits share a cached layer only if each
 * would have made it. */
#pragma once

#include "check/check.h"

typedef struct {
    CachedLayer *result; /* NULL if the step ran and did not succeed */
    Ending ending;       /* of the step, if it ran */
} Prepared;

gboolean prepare_dependencies(const Check *check, const Tree *tree, Prepared *prepared,
                              GError **error);
