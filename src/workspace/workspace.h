/* A checkout's workspace: what its runs see at /berth/workspace and /berth/cache.
 *
 * A run makes these calls, in this order:
 *
 *   workspace_open()    before it enters any namespace
 *   workspace_enter()   recovers after killed runs; joins other runs, or takes a private copy
 *   workspace_scan()
 *   workspace_choose()  may be repeated
 *   workspace_start()   adopts, and syncs in
 *   workspace_follow()  only under --follow
 *                       ... the command, on workspace_view() ...
 *   workspace_finish()  collects, syncs out, and may seal
 *
 * Runs of one checkout take turns: one has the turn throughout, except while its command runs. The
 * store, the checkout, the settings, the policy and the sources must outlive the Workspace. */
#pragma once

#include "base/observer.h"
#include "policy/policy.h"
#include "sandbox/sighting.h"
#include "share/choice.h"
#include "tree/sources.h"

typedef struct Workspace Workspace;

/* `store` is attached to `checkout`. */
Workspace *workspace_open(Store *store, const Checkout *checkout, Observer *observer,
                          GError **error);
/* One that belongs to no checkout and lasts for one command. It may be opened in a namespace. */
Workspace *workspace_open_scratch(Store *store, const Checkout *checkout, Observer *observer,
                                  GError **error);
void workspace_free(Workspace *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Workspace, workspace_free)

typedef struct {
    const Settings *settings;
    const Policy *policy;
    const char *run;   /* its id */
    gboolean is_trial; /* it works on a copy, of which nothing lasts */
} WorkspaceUse;

gboolean workspace_enter(Workspace *self, const WorkspaceUse *use, GError **error);

Sources *workspace_scan(const Workspace *self, GError **error);

/* Keep the store's snapshots pinned from here until workspace_start() has returned. */
Choice *workspace_choose(Workspace *self, ShareRequest *share_request, GError **error);

/* Whether a snapshot from elsewhere could still be adopted. */
gboolean workspace_may_adopt(const Workspace *self);

typedef struct {
    gboolean is_warm;
    gboolean is_copy;
    char *reason;
    char *snapshot;  /* the id of the one that it adopts from or stands on, or NULL */
    json_t *adopted; /* for the report */
    GArray *changes; /* of sources, from the starting point to the checkout */
    Tree *held;      /* what the workspace held; `changes` points into it, */
    Tree *before;    /* or into this if it is not NULL */
} Start;

void start_clear(Start *start);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Start, start_clear)

gboolean workspace_start(Workspace *self, Choice *choice, ShareRequest *share_request,
                         const Sources *sources, Start *start, GError **error);

/* Keeps the workspace and the checkout in step until workspace_finish(). It forks, so the caller
 * must have no other thread. */
gboolean workspace_follow(Workspace *self, GError **error);

/* What a launch needs of a workspace that has been started. */
typedef struct {
    const char *root;   /* holds "workspace" and "cache" */
    const char *shared; /* as in Launch */
    gboolean has_overlay;
    int end_fd; /* as in Launch, with the letter `end_mark` */
    char end_mark;
    const GPtrArray *watched; /* the directories in which opens are noted, or NULL */
    const Clearance *holds;   /* what its outputs hold of the record */
} WorkspaceView;

WorkspaceView workspace_view(const Workspace *self);

typedef struct {
    gboolean launched;
    int status;
    gboolean was_killed;       /* by SIGKILL or a limit */
    gboolean names_real_paths; /* its outputs may name this checkout's real paths */
    gint64 took_ms;
    const Sighting *sighting;
    const Clearance *holds; /* what it has inherited or read of the record */
} CommandEnd;

/* Sets *is_complete to whether all that was to reach the checkout did. The user has been told of
 * whatever did not. */
gboolean workspace_finish(Workspace *self, ShareRequest *share_request, const CommandEnd *end,
                          gboolean *is_complete, GError **error);

/* Instead of that, for a trial: all its outputs, with their digests. */
Tree *workspace_list_outputs(Workspace *self, GError **error);

/* Whether it has written to the store, which then needs its flush and its upkeep. */
gboolean workspace_has_written(const Workspace *self);
/* Whether --follow met a conflict. The user's version came in then, so the two sides agree. */
gboolean workspace_had_conflicts(const Workspace *self);

/* The calls below run no command. Each follows workspace_open() or workspace_finish(). */

/* Finishes what killed runs have left. */
gboolean workspace_recover(Workspace *self, GError **error);

/* Copies the outputs that `glob` matches to the checkout or, if it is not NULL, to the absolute
 * path `destination`. */
gboolean workspace_export(Workspace *self, const WorkspaceUse *use, const char *glob,
                          const char *destination, GError **error);

/* Forgets all outputs. Results stay in the checkout, and later runs do not see them. */
gboolean workspace_reset(Workspace *self, GError **error);

/* The manifest of its present outputs. NULL without an error if it has none. Fails while other runs
 * use it. */
Manifest *workspace_describe(Workspace *self, GError **error);
/* Returns the snapshot of what workspace_describe() has described. */
Manifest *workspace_seal(Workspace *self, GError **error);
