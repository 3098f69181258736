/* Handles library search paths (RPATH, RUNPATH) that name directories inside. The dynamic loader
 * opens files without libc, so it has to be given the real ones. */
#pragma once

#include "shim/image.h"

enum {
    LIBRARIES_MAX_PATH = 4 * 4096
};

/* What the loader needs to start a program. */
typedef struct {
    bool has_path;    /* `path` has to take the place of LD_LIBRARY_PATH */
    bool needs_audit; /* a library is named by its whole path inside */
    char path[LIBRARIES_MAX_PATH];
} Libraries;

/* Whether libraries_find() could find anything. `real` is the program's path, and `own` its
 * LD_LIBRARY_PATH or NULL. */
bool libraries_concern(const Image *program, const char *real, const char *own);
void libraries_find(const Image *program, const char *real, const char *own, Libraries *found);
