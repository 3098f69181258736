/* Takes access away: what the user denies, berth's own files, and writes to .git. This runs after
 * all grants, and applies at every path where a grant shows the file. */
#pragma once

#include "policy/policy.h"

gboolean denials_add_rules(Policy *policy, const Settings *settings, const Checkout *checkout,
                           GError **error);
