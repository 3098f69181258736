/* What Landlock alone can enforce. It cannot take away, in a subdirectory, a right that it grants
 * above, and it cannot move a path. */
#pragma once

#include "policy/policy.h"

/* `rules` are ranked. Always succeeds for the back end with namespaces. */
gboolean expressible_check(const Policy *policy, const GPtrArray *rules, GError **error);
