/* Run paths that name directories inside. The dynamic loader opens files without libc, so it has to
 * be given the real ones. */
#pragma once

#include "shim/image.h"

enum {
    LIBRARIES_MAX_PATH = 4 * 4096
};

/* Whether libraries_find_path() could find anything. */
bool libraries_concern(const Image *program, const char *own);

/* Writes the search path that `program` needs, given its `own` LD_LIBRARY_PATH or NULL. */
void libraries_find_path(const Image *program, const char *own, char *path);
