/* Carries the user's choice of package registries in, without the tokens. */
#pragma once

#include "policy/policy.h"

/* The rules and variables that this module adds have origins that start with this. */
#define REGISTRIES_ORIGIN "preset registry "

void registries_add_rules(Policy *policy);

/* Carries in the settings that lie in a tool's own prefix, and warns of the files with registries
 * that berth cannot carry in. Call it once PATH and the grants are known. */
void registries_complete(Policy *policy);

/* What a file at this path inside has to hold at least, if its tool refuses an empty one. */
char *registries_find_blank(const char *path);

/* Takes the settings out of a RULE_FILE. */
void registries_clear_file(Rule *rule);
