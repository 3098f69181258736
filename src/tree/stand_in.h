/* The .git that a run sees: HEAD, refs and index as ordinary entries of the tree, borrowing the
 * real git objects. It has the same shape for a clone, a linked worktree and a submodule. */
#pragma once

#include "tree/checkout.h"
#include "tree/sources.h"

/* Where the directory of git objects number `index` of the repository at `prefix` appears
 * inside. */
char *stand_in_place_objects(const char *prefix, guint index);

typedef struct StandIn StandIn;

/* Starts asking git, so that the answers come while the checkout is scanned. Takes over nothing:
 * `checkout` must outlive the StandIn. */
StandIn *stand_in_start(const Checkout *checkout, GError **error);

/* Adds PREFIX/.git to the sources. */
gboolean stand_in_add(StandIn *self, const char *prefix, Sources *sources, GError **error);

/* Adds what depends on the content of the sources, once their tree is finished. */
gboolean stand_in_complete(StandIn *self, GError **error);

/* Adds a .git that is detached at `commit`, with none of the user's settings. Its index is made in
 * the directory `scratch`. */
gboolean stand_in_add_commit(StandIn *self, const char *commit, const char *scratch,
                             Sources *sources, GError **error);

void stand_in_free(StandIn *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(StandIn, stand_in_free)
