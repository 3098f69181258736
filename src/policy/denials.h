/* Takes access away: what the user denies, berth's own files, and writes to .git. Comes after all
 * grants, and applies at every place where one of them shows the object. */
#pragma once

#include "policy/policy.h"

gboolean denials_add_rules(Policy *policy, const Settings *settings, const Checkout *checkout,
                           GError **error);
