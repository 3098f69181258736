/* The paths that the user named in a command. All are absolute, and normalised. */
#pragma once

#include "launch/task.h"

/* Those in its arguments, and in the variables that say where to install. */
GPtrArray *named_paths_list(const Task *task);

/* Those that lie in a directory which ends with the run, such as /tmp. One that is named twice is
 * left out: the command uses that one itself. */
GPtrArray *named_paths_list_private(const Task *task);
