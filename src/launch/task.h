/* A command to launch, and what came of it. */
#pragma once

#include "gitwrite/git_write.h"
#include "launch/context.h"
#include "launch/report.h"
#include "sandbox/sandbox.h"
#include "workspace/workspace.h"

typedef struct Task Task;
struct Task {
    const Context *context;
    const Policy *policy;
    const char *run; /* the run's id */
    char *const *argv;
    const GArray *pipes; /* descriptors to pass on; may be NULL */
    gboolean is_shell;
    WorkspaceView view;     /* has no root under --live */
    const Sources *sources; /* for their stand-ins; may be NULL */
    GitWrite *git;          /* the private copy of .git, or NULL */
    Network *network;       /* from sandbox_start_network(); NULL to have one made if need be */
    const char *status;     /* the status line, without its part on the record; or NULL */
    const char *place;      /* a directory of the store for this task alone, or NULL */
    /* Returns the host directory behind a volume, downloads or a lent directory. If NULL, the
     * user's own volumes serve. */
    char *(*provide)(const Task *task, const Rule *rule, GError **error);
    gpointer data;
};

typedef struct {
    Ending ending;
    gint64 took_ms;
    Clearance holds; /* the labels and domains that the command inherited or read */
    char *record;    /* how the record was served, or NULL */
    Sighting sighting;
} Launched;

void launched_clear(Launched *launched);

/* "timeout", "memory" or "pids"; NULL if none is known to have been hit. */
const char *task_limit_name(const Ending *ending);

/* Whether a run sees this host path at the same path. */
gboolean task_shows(const Policy *policy, const char *host);
