/* The paths that the user named in a command. All paths are absolute, and normalised. */
#pragma once

#include "launch/task.h"

/* The paths in the command's arguments, and in the variables that say where to install. */
GPtrArray *named_paths_list(const Task *task);

/* The named paths that lie in a directory which ends with the run, such as /tmp. A path that is
 * named twice is left out, as the command then uses it itself. */
GPtrArray *named_paths_list_private(const Task *task);
