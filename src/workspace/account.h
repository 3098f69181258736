/* Updates a draft's steps after its outputs have changed. */
#pragma once

#include "workspace/collect.h"
#include "workspace/sole_run.h"

typedef struct {
    gboolean has_news;     /* the draft has outputs that other checkouts could not adopt before */
    gboolean is_milestone; /* the new outputs are worth a snapshot at once */
    gint64 saved_ms;
} Accounted;

/* Call after collect_changes(). If `sole_run` is NULL, the changed outputs are never shared. */
gboolean account_for(const Lister *lister, const Effects *effects, const SoleRun *sole_run,
                     Accounted *accounted, GError **error);

/* Updates the steps after a sync in. `before` is the stage's tree from before the sync. */
void account_settle(Stage *stage, const Tree *before);

/* Call after a step's compiled outputs were dropped, so that a run with `fingerprint` makes them
 * again. */
void account_restart(Step *step, const json_t *fingerprint);
