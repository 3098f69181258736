/* What to tell the user of a stage after a command. Each says nothing unless it applies. */
#pragma once

#include "policy/policy.h"
#include "workspace/sync.h"

/* New sources that look like the work of a compiler. */
void hints_mention_products(const Sync *sync);

/* The command's changes to the lent files `paths`, which are dropped. */
void hints_mention_lent(const Sync *sync, const GPtrArray *paths);

/* How to get the dependencies in `dir` out, unless one of the globs `exports` sees to that. */
void hints_mention_install(const Sync *sync, const char *dir, const GPtrArray *exports);

/* The intermediates that end with a private copy. */
void hints_mention_private(const Sync *sync);

/* Results that a label keeps from the checkout. */
void hints_mention_labelled(const Sync *sync);

/* What the presets say of a toolchain under this back end, if one of its programs was seen to run.
 * `programs` is a set of paths, or NULL. */
void hints_mention_backend(const Sync *sync, const Backend *backend, GHashTable *programs);
