/* A run's dealings with the remote. A failure here never fails the run, and there is one warning at
 * most. */
#pragma once

#include "launch/report.h"
#include "workspace/workspace.h"

typedef struct {
    const Context *context;
    const Sources *sources;
    Report *report;
    gboolean pull_failed;
    gboolean remote_is_down;
    gboolean has_written; /* a pull or push has written to the store */
} Exchange;

/* Before anything runs: --push needs a remote and a workspace. */
gboolean exchange_check_settings(const Context *context, GError **error);

/* TRUE if the store has a new snapshot to choose from. Adds to `passed_over` the snapshots that the
 * remote has and that do not fit. */
gboolean exchange_pull(Exchange *self, ShareRequest *share_request, const Choice *local,
                       json_t *passed_over);

/* Pushes if that was asked for. Takes over the workspace. */
void exchange_push(Exchange *self, Workspace *workspace);
