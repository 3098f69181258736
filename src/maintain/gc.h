/* Seeing the store, and cleaning it up on request. */
#pragma once

#include "launch/context.h"
#include "maintain/removal.h"

/* Checks the store, and returns its items with their sizes and statuses. *hold keeps upkeep from
 * changing the store. */
Catalog *gc_survey(Context *context, int *hold, GError **error);

typedef struct {
    const char *filter;
    gboolean orphans;
    gint64 max_size; /* negative if not given */
    gboolean apply;
    const Checkout *here; /* the checkout that the user is in */
} GcRequest;

/* Reports each item through `removal`, with the outcome "selected" in a dry run. Returns the bytes
 * that are left, or would be. */
gint64 gc_collect(const Catalog *catalog, const GcRequest *request, Removal *removal);

/* `name` is GROUP, of the current project, or PROJECT/GROUP. */
gboolean gc_remove_shared_volume(Context *context, const char *name, Removal *removal,
                                 GError **error);
