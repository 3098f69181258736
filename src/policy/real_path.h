/* The checkout's real path, which does not exist inside. Where the user's words have it, they get
 * the workspace's instead, so that no output names one checkout. */
#pragma once

#include "policy/policy.h"

/* Takes a list that owns its strings and ends with NULL. */
void real_path_replace(const Policy *policy, char **texts);

void real_path_replace_in_variables(const Policy *policy);
