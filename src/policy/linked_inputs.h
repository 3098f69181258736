/* An --input that is a symlink made by the user stands for the link's target. */
#pragma once

#include "policy/policy.h"

/* A file is lent in the link's place, and a directory outside the checkout is granted read-only.
 * Returns those grants, for the caller to treat like the user's own. */
Settings *linked_inputs_follow(Policy *policy, const Settings *settings, GError **error);

/* Tells of the links that are not followed. Call after the grants, which may show a target. */
void linked_inputs_remark(Policy *policy, const Settings *settings);
