/* Gets hold of the overlay that another run has mounted. */
#pragma once

#include <sys/types.h>

/* Returns a detached copy of the mount at `path` in the mount namespace of the process `pid`, or
 * -1. The caller has one thread, and is still in the user namespace from which that process
 * started. The caller keeps its own view of the host, and later gets a user namespace of its
 * own. */
int join_fetch_mount(pid_t pid, const char *path);
