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
/* Opens a workspace that belongs to no checkout and lasts for one command. It may be opened in a
 * namespace. */
Workspace *workspace_open_scratch(Store *store, const Checkout *checkout, Observer *observer,
                                  GError **error);
void workspace_free(Workspace *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Workspace, workspace_free)

typedef struct {
    const Settings *settings;
    const Policy *policy;
    const char *run;   /* the run's id */
    gboolean is_trial; /* the run works on a copy, of which nothing lasts */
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
    char *snapshot;  /* the id of the donor or the floor, or NULL */
    json_t *adopted; /* for the report */
    GArray *changes; /* the sources that differ between the start and the checkout */
    Tree *held;      /* what the workspace held before the sync in */
    Tree *before;    /* if not NULL, `changes` points into this tree, else into `held` */
} Start;

void start_clear(Start *start);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Start, start_clear)

gboolean workspace_start(Workspace *self, Choice *choice, ShareRequest *share_request,
                         const Sources *sources, Start *start, GError **error);

/* Keeps the workspace and the checkout in step until workspace_finish(). The call forks, so the
 * caller must have no other thread. */
gboolean workspace_follow(Workspace *self, GError **error);

/* What a launch needs of a workspace that has been started. */
typedef struct {
    const char *root;   /* holds "workspace" and "cache" */
    const char *shared; /* as in Launch */
    gboolean has_overlay;
    int end_fd; /* as in Launch, with the letter `end_mark` */
    char end_mark;
    const GPtrArray *watched; /* the directories in which opens are noted, or NULL */
    const Clearance *holds;   /* the labels and domains that the outputs carry */
} WorkspaceView;

WorkspaceView workspace_view(const Workspace *self);

typedef struct {
    gboolean launched;
    int status;
    gboolean was_killed;       /* by SIGKILL or a limit */
    gboolean names_real_paths; /* the outputs may name this checkout's real paths */
    gint64 took_ms;
    const Sighting *sighting;
    const Clearance *holds; /* the labels and domains that the command inherited or read */
} CommandEnd;

/* Sets *is_complete to whether all that was to reach the checkout did. The user has been told of
 * whatever did not. */
gboolean workspace_finish(Workspace *self, ShareRequest *share_request, const CommandEnd *end,
                          gboolean *is_complete, GError **error);

/* For a trial, in place of workspace_finish(): all outputs, with their digests. */
Tree *workspace_list_outputs(Workspace *self, GError **error);

/* The checkout, where it was when the run last had its turn. */
const Checkout *workspace_checkout(const Workspace *self);
/* Whether the run has written to the store, which then needs a flush and upkeep. */
gboolean workspace_has_written(const Workspace *self);
/* Whether joining other runs, or --follow, met a conflict. The user's version came in then, so the
 * two sides agree. */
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

/* The manifest of the workspace's present outputs. NULL without an error if there are none. Fails
 * while other runs use the workspace. */
Manifest *workspace_describe(Workspace *self, GError **error);
/* Returns the snapshot of what workspace_describe() has described. */
Manifest *workspace_seal(Workspace *self, GError **error);
