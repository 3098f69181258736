/* Lists everything in a stage's workspace that is not one of its sources, with content hashes. */
#pragma once

#include "base/observer.h"
#include "workspace/stage.h"

Tree *inventory_take(const Stage *stage, Observer *observer, GError **error);

/* Sets the hash of each file and symlink in `tree` from what is below `dir`. */
gboolean inventory_hash(Tree *tree, int dir, Observer *observer, GError **error);
