/* Keeps a draft's steps true to what has happened to its outputs. */
#pragma once

#include "workspace/collect.h"
#include "workspace/sole_run.h"

typedef struct {
    gboolean has_news;     /* other checkouts may now get something that they could not before */
    gboolean is_milestone; /* that is worth a snapshot at once */
    gint64 saved_ms;
} Accounted;

/* After collect_changes(). Without a witness, what has changed is never shared. */
gboolean account_for(const Lister *lister, const Effects *effects, const SoleRun *sole_run,
                     Accounted *accounted, GError **error);

/* After the checkout's changes have been brought into a stage whose tree was `before`. */
void account_settle(Stage *stage, const Tree *before);

/* After what a step has compiled has been set aside, for a run with `fingerprint`. */
void account_restart(Step *step, const json_t *fingerprint);
