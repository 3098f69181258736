/* Brings a scan up to date without git, where only the content of known files has changed. */
#pragma once

#include "tree/sources.h"

/* `paths` is the set of all that has changed in the checkout since it last matched `synced`.
 * Returns FALSE, and leaves `sources` as it was, if only a whole scan can tell what they mean. */
gboolean rescan_files(Sources *sources, const Tree *synced, GHashTable *paths);
