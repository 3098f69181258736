/* Directories. Like system calls, these fail with errno. None follows a symlink. */
#pragma once

#include <glib.h>

/* The names in a directory, sorted; NULL on failure. */
GStrv dir_list_at(int dir, const char *path);

/* Opens a directory (O_PATH), first making it and its missing parents with `mode`. */
int dir_make_at(int dir, const char *path, mode_t mode);

/* Like file_open_parent_at(), but makes the missing directories. */
int dir_make_parent_at(int dir, const char *path, mode_t mode, const char **name);

/* Removes whatever is at `name`, read-only directories included. Never enters another mount.
 * Succeeds if nothing is there. */
gboolean dir_remove_at(int dir, const char *name);

/* Makes a directory or a file readable if it is not. Without a user namespace, berth cannot read
 * what a command has closed to its owner. */
void dir_open_up_at(int dir, const char *name);

/* mkdir -p for a directory of the store. */
gboolean dir_ensure(const char *path, GError **error);
