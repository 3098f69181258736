/* PATH inside, and the programs on it. */
#pragma once

#include "policy/policy.h"

/* Sets PATH from the caller's, and grants the toolchain directories on it that no rule shows yet.
 */
void search_path_add_rules(Policy *policy);

/* Grants what the symlinks on PATH lead to, and berth itself. Call after the user's grants, which
 * it does not change. */
void search_path_add_linked(Policy *policy);

/* Grants the program at an absolute path of the host as if a link on PATH led to it. Returns its
 * path inside, or NULL if it cannot be shown. */
char *search_path_show_program(Policy *policy, const char *program);

/* The resolved host paths of the compilers and build tools that a command would find, by name. */
GHashTable *search_path_find_tools(const Policy *policy);

/* Adds the program that `name` starts, unless that is a relative path. */
void search_path_add_program(const Policy *policy, const char *name, GHashTable *tools);
/* Adds what each of `names` leads to, past any launcher. */
void search_path_add_programs(const Policy *policy, const GPtrArray *names, GHashTable *tools);
