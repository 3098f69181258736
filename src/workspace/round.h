/* One round of --follow: what the command has changed goes out, and what the user has changed comes
 * in. A round works as a run does that joins the workspace and ends at once.
 *
 * The stage's tree is saved only when something has come in. Until then the run itself still finds
 * all of its command's changes at the end, and so can account for them as a step. */
#pragma once

#include "base/dir_watch.h"
#include "workspace/internal.h"

typedef struct {
    Workspace *workspace;
    DirWatch *outside;   /* watches the checkout */
    Sources *sources;    /* from the last scan; NULL if the next scan has to be a full one */
    GHashTable *written; /* as in SyncOut */
    guint conflicts;
    gboolean has_stopped; /* the store or the checkout can no longer be trusted */
} Rounds;

typedef struct {
    gboolean must_scan;       /* scan even if the watch reported nothing */
    gboolean is_quiet_inside; /* the command is known to have changed no source and no result */
    gboolean has_carried;
    gboolean is_postponed; /* not all could come in, so a full round has to follow */
} Round;

Rounds rounds_new(Workspace *workspace, DirWatch *outside);
void rounds_clear(Rounds *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Rounds, rounds_clear)

gboolean round_make(Rounds *self, Round *round, GError **error);

/* Whether the watch may have reported a change to the ignore rules. */
gboolean round_hears_of_rules(const DirWatch *outside);
