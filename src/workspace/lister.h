/* Adds files to a stage's tree that the tree does not list yet. */
#pragma once

#include "base/observer.h"
#include "tree/checkout.h"
#include "tree/sources.h"
#include "workspace/stage.h"

typedef struct {
    Stage *stage;
    const Checkout *checkout;
    const Scope *scope;
    const Sources *sources;   /* tells what git tracks; may be NULL */
    gboolean has_old_sources; /* what git tracks may have changed since */
    Observer *observer;
} Lister;

/* Adds what a command has made at and below each of `paths`, with FLAG_FRESH, and finishes the
 * tree. git decides which of the new files are sources. */
gboolean lister_add_new(const Lister *self, const GPtrArray *paths, GError **error);

/* Lists the contents of the units `paths`, which then stop being units. */
gboolean lister_open_units(const Lister *self, const GPtrArray *paths, GError **error);

/* Lists the outputs of a draft whose tree has only sources. Does nothing for any other. */
gboolean lister_list_outputs(const Lister *self, GError **error);

/* Reads each of `entries`, which are in the stage's tree, and sets its digest. One that has gone
 * gets ENTRY_NONE. */
gboolean lister_read(const Lister *self, const GPtrArray *entries, GError **error);

/* Whether a symlink holds a real path for as long as other runs without namespaces go on, and so
 * has to wait for the last of them. */
gboolean lister_link_waits(const Stage *stage, int dir, const char *name);
