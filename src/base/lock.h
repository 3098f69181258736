/* Locks on directories. The kernel frees one when its descriptor is closed, or its holder dies. */
#pragma once

#include <glib.h>
#include <sys/file.h>

/* `operation` is flock()'s. Returns -1 with errno: EWOULDBLOCK if it is held, and ENOENT also if
 * the directory was moved away while this process waited. */
int lock_dir(const char *path, int operation);

/* Takes a shared lock on a directory of the store, which is created if it is, or goes, missing. */
int lock_make_dir(const char *path, GError **error);

gboolean lock_is_held(const char *path);

/* Forks a process that has no terminal and, of all descriptors, only `kept` as its standard input.
 * TRUE in that process. */
gboolean lock_detach_with(int kept);
