/* Makes a file from the workspace work on the host, and back: some tools write their own absolute
 * path into what they make. Only relocate_fd() reads a file. */
#pragma once

#include "tree/relocation.h"

/* Whether relocate_content() might change the file at this workspace-relative path. */
gboolean relocate_applies(const char *path);

/* The content with its paths moved, and quoted as that kind of file needs. NULL if nothing
 * changes, and for binary content. */
GBytes *relocate_content(const char *path, GBytes *content, const Relocation *list);

/* Like relocate_content(), for the open file `fd`, which is read only if relocate_applies(). */
GBytes *relocate_fd(const char *path, int fd, const Relocation *list);

/* The new target of a symlink, or NULL if it stays. */
char *relocate_link(const char *target, const Relocation *list);
