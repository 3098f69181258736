/* Prepares a rename that a process in the sandbox is waiting to make, so that overlayfs does not
 * refuse it. The process then makes the call itself, and the kernel judges it as ever. */
#pragma once

#include <glib.h>

typedef struct {
    int base;         /* the directory at which a relative path starts, or -1 */
    const char *path; /* as the process gave it */
} RenamePath;

/* Whether the path leads to a directory. The test is cheap, and only the rename of a directory
 * needs preparing. */
gboolean renames_is_directory(const RenamePath *path);

/* Rebuilds the directories that the call would move, if they are in the stage and writable there.
 * Called in the sandbox's root; it acts without capabilities. `flags` are renameat2()'s. */
void renames_prepare(const GPtrArray *rules, const RenamePath *from, const RenamePath *to,
                     unsigned flags);
