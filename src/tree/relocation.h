/* A directory whose path is to be replaced in a file. */
#pragma once

#include <glib.h>

/* Both paths are absolute and normalised. A list ends with {0}; with each pair swapped, it is the
 * way back. Only whole components match, and the longest `from` wins. */
typedef struct {
    const char *from;
    const char *to;
} Relocation;
