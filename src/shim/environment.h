/* Keeps the library's variables out of a program's sight, and in the environment of its children.
 */
#pragma once

#include <stddef.h>

/* Makes the environment what the parent asked for. */
void environment_restore(char **entries);

const char *environment_find(char *const *entries, const char *name);

/* Calls `use` with `entries` (which may be NULL) and what the library needs in a child. `libraries`
 * is a search path to use in the place of LD_LIBRARY_PATH, or NULL. The entries from `first_added`
 * on are new. */
typedef int (*EnvironmentFunc)(char *const *entries, size_t first_added, void *data);
int environment_extend(char *const *entries, const char *libraries, EnvironmentFunc use,
                       void *data);
