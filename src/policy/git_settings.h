/* The config that git reads inside in place of the system's. It holds the user's name and address,
 * where the config of any repository that a test makes outranks them. */
#pragma once

#include "policy/policy.h"

/* Call once the denials are known. A check gets a fixed name and address. */
void git_settings_add(Policy *policy);

/* Adds `user`, the text of a config file, to the one that `rules` show. */
void git_settings_extend(GPtrArray *rules, const char *user);
