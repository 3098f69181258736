/* Landlock: a second wall behind the mounts, and the only one around the host's unix sockets. */
#pragma once

#include "policy/policy.h"

/* The first version of Landlock's interface that can do each. */
enum {
    LANDLOCK_FILES = 2, /* version 1 would refuse every rename between two directories */
    LANDLOCK_ABSTRACT_SOCKETS = 6,
    LANDLOCK_NAMED_SOCKETS = 9,
};

/* 0 if the kernel has none. */
int landlock_version(void);

/* Confines this process to the paths of `rules` and to its standard streams, as far as the kernel
 * can. Needs no_new_privs or CAP_SYS_ADMIN. */
gboolean landlock_restrict(const GPtrArray *rules, GError **error);

/* Adds a sentence for each thing that this kernel cannot ensure under the policy. */
void landlock_list_caveats(const Policy *policy, GPtrArray *caveats);
