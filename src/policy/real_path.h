/* The checkout's real path, which does not exist inside. In the user's arguments and variables it
 * is replaced by the workspace's path, so that no output names one checkout. */
#pragma once

#include "policy/policy.h"

/* Takes a list that owns its strings and ends with NULL. */
void real_path_replace(const Policy *policy, char **texts);

void real_path_replace_in_variables(const Policy *policy);
