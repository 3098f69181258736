/* What Landlock alone can enforce. Its rights only add up on the way down a directory tree, and it
 * cannot move a path. */
#pragma once

#include "policy/policy.h"

/* `rules` are ranked. Passes under the back end of namespaces. */
gboolean expressible_check(const Policy *policy, const GPtrArray *rules, GError **error);
