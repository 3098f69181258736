/* Landlock: a second barrier behind the mounts, or the only one where there are no namespaces. */
#pragma once

#include "policy/policy.h"

/* The first version of Landlock's interface that has each feature. */
enum {
    LANDLOCK_FILES = 2, /* version 1 would refuse every rename between two directories */
    LANDLOCK_TRUNCATE = 3,
    LANDLOCK_ABSTRACT_SOCKETS = 6,
    LANDLOCK_NAMED_SOCKETS = 9,
};

/* 0 if the kernel has no Landlock. */
int landlock_version(void);

/* Confines this process to the paths of `rules` and to its standard streams, as far as the kernel
 * can. Sets no_new_privs. With `own_root`, every directory can be listed. */
gboolean landlock_restrict(const GPtrArray *rules, gboolean own_root, GError **error);
