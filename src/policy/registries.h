/* Carries the user's choice of package registries in, without the tokens. */
#pragma once

#include "policy/policy.h"

/* The rules and variables that this module adds have origins that start with this. */
#define REGISTRIES_ORIGIN "preset registry "

void registries_add_rules(Policy *policy);

/* Warns of the files with registries that berth cannot carry in. Call it once the grants are known.
 */
void registries_mention_unread(Policy *policy);
