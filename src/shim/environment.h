/* Keeps the library's variables out of a program's sight, and in the environment of its children.
 */
#pragma once

#include <stddef.h>

#include "shim/libraries.h"

/* Makes the environment what the parent asked for. */
void environment_restore(char **entries);

const char *environment_find(char *const *entries, const char *name);

/* Calls `use` with `entries` and what the library needs in a child. `entries` and `libraries` may
 * be NULL. */
typedef int (*EnvironmentFunc)(char *const *entries, void *data);
int environment_extend(char *const *entries, const Libraries *libraries, EnvironmentFunc use,
                       void *data);
