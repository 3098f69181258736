/* What version managers select for the working directory.
 *
 * berth reads their files and never starts them, since a repository's settings can make a manager
 * download or run code. A run is told of the choices that it could not see from inside. A check is
 * told of all, so that no file of the commit can select a program of the commit. */
#pragma once

#include "policy/policy.h"

/* `group` is a toolchain's, and `root` its directory on the host. */
void versions_add_rules(Policy *policy, const char *group, const char *root, const char *origin);

/* Adds "MANAGER's PROGRAM" -> the host path of each program that the manager will start. */
void versions_find_selected(const Policy *policy, const char *group, const char *root,
                            GHashTable *tools);
