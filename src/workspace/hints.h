/* Hints for the user after a command. Each function says nothing unless its case applies. */
#pragma once

#include "policy/policy.h"
#include "workspace/sync.h"

/* Names new sources that look like the work of a compiler. */
void hints_mention_products(const Sync *sync);

/* Says that the command's changes to the lent files `paths` are dropped. */
void hints_mention_lent(const Sync *sync, const GPtrArray *paths);

/* Says how to export the dependencies in `dir`, unless one of the globs `exports` already does. */
void hints_mention_install(const Sync *sync, const char *dir, const GPtrArray *exports);

/* Names the intermediates that are lost with a private copy. */
void hints_mention_private(const Sync *sync);

/* Names the results that a label keeps from the checkout. */
void hints_mention_labelled(const Sync *sync);

/* Gives the presets' note on a toolchain under this back end, if one of its programs was seen to
 * run. `programs` is a set of paths, or NULL. */
void hints_mention_backend(const Sync *sync, const Backend *backend, GHashTable *programs);
