/* Finds the files that a changed symlink leads to. */
#pragma once

#include "tree/sources.h"

/* The entries of the sources that can be reached through a symlink among `changes`: its target,
 * all below that, and the targets of symlinks there. Links are followed within the tree only, whose
 * path inside is `canonical`. */
GPtrArray *links_find_targets(const Sources *sources, const GArray *changes, const char *canonical);
