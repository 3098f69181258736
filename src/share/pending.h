/* The changes that a workspace's own steps have yet to see. An adoption must not date those files
 * earlier. This code does no I/O. */
#pragma once

#include "store/step.h"

/* Returns the set of the changed paths, which belong to the trees. `own` is the workspace's tree
 * and `host` the checkout's. The inputs of `steps` have been loaded, or are lost. */
GHashTable *pending_find(const GPtrArray *steps, const Tree *own, const Tree *host);
