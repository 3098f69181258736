/* Declarations shared by the files that implement workspace.h. */
#pragma once

#include "workspace/account.h"
#include "workspace/sync.h"
#include "workspace/workspace.h"

typedef enum {
    STANDING_ALONE,   /* no other run was in the workspace when this one began */
    STANDING_JOINED,  /* the run shares the workspace with earlier runs */
    STANDING_PRIVATE, /* the run works in a copy, and writes back from there */
    STANDING_TRIAL,   /* the run works in a copy, and nothing lasts */
} Standing;

struct Workspace {
    Store *store;
    const Checkout *checkout;
    Checkout *moved; /* owns `checkout` if that was moved or removed during the run; else NULL */
    Observer *observer;
    WorkspaceUse use;
    char *kept;

    Standing standing;
    WorkspaceDir *dir;    /* where this run works */
    WorkspaceDir *own;    /* the checkout's own, if `dir` is a copy of that; else NULL */
    int mount;            /* the other runs' overlay, or -1 */
    Tree *synced;         /* the synced list */
    GBytes *synced_saved; /* the content of its file, or NULL */
    gboolean is_copy;     /* the stage is to be a copy, not an overlay */
    gboolean has_written;

    /* Set by workspace_start(). */
    Stage *stage;
    const Sources *sources;
    gboolean has_old_sources; /* the checkout has been synced again since they were scanned */
    int member;               /* holds the lock on this run's file */
    int mark;                 /* the same file, for the sandbox to write to */
    gint64 generation;        /* the lock file's generation when this run ended its turn */
    gboolean is_warm;
    gboolean is_proving; /* the command is to bring adopted results up to date */
    GPtrArray *watched;  /* or NULL */
    char *new_lock;      /* a package lock file that has changed since the last install, or NULL */
    char *advice;        /* as in a Choice */
    guint conflicts;     /* not 0 if joining, or a round of --follow, met a conflict */
    pid_t follower;      /* the follower's process id, or 0 */
    int leash;           /* the follower ends when this descriptor is closed */
};

/* open.c */

/* The terms that runs must agree on to share a workspace, and the data for recovery after a
 * kill. */
json_t *workspace_describe_session(const Workspace *self);
/* Loads the synced list. Without one, the sources of `held` (may be NULL) take its place. */
void workspace_load_synced(Workspace *self, const Tree *held);
gboolean workspace_save_synced(Workspace *self, GError **error);
/* The draft if it can be trusted, else the base; or NULL. */
Manifest *workspace_load_own(const WorkspaceDir *dir);
Sync workspace_sync(Workspace *self, const Scope *scope);
/* Makes sure that no later run sees the results that are in the checkout now. */
void workspace_detach_results(Workspace *self);

/* adopt.c */

gboolean workspace_has_outputs(const Manifest *manifest, const Tree *tree);
/* The snapshot that holds what the choice adopts, with the checkout's own outputs; sets *tree. NULL
 * if it adopts nothing, or cannot after all. */
Manifest *workspace_adopt(Workspace *self, Choice *choice, const ShareRequest *share_request,
                          Tree **tree);
/* Why the start is warm or cold. */
char *workspace_explain(const Workspace *self, const Choice *choice,
                        const ShareRequest *share_request);
json_t *workspace_list_adopted(const Choice *choice);

/* carry_back.c */

typedef struct {
    const Scope *scope;
    const SoleRun
        *sole_run; /* NULL if it is unclear which run made the changes; `sources` may be unset */
    const char *unfinished; /* why the edits must not reach the checkout, or NULL */
    gboolean write_back;
    gboolean with_exports; /* also carry out the policy's exports */
    gboolean succeeded;
    gboolean proves; /* the command has brought adopted results up to date */
} CarryBack;

/* Collects what commands did to the stage, and syncs it out or keeps it. Sets *effects as soon as
 * the stage's tree is up to date, which may happen even if the call then fails. */
gboolean workspace_carry_back(Workspace *self, const CarryBack *how, Effects **effects,
                              Accounted *accounted, SyncedOut *out, GError **error);

/* Why nothing may be written back to the checkout at `root`, or NULL. */
const char *workspace_find_trouble(Workspace *self, const Effects *effects, int root);
/* sync_out(), as far as the workspace's label and standing allow. A private copy takes the turn of
 * the checkout's own workspace for it. */
gboolean workspace_sync_out(Workspace *self, const Sync *sync, SyncOut what, SyncedOut *out,
                            GError **error);

/* Ends the work on the stage: saves the synced list, the tree and the manifest, and closes it. */
gboolean workspace_put_away(Workspace *self, const Scope *scope, GError **error);

/* Collects what other runs have written so far. None of that is ever shared. */
Effects *workspace_catch_up(const Sync *sync, GError **error);

/* finish.c */

/* Takes the turn again, and reads what other runs changed during their turns. Finds the checkout
 * again if it has been moved. */
gboolean workspace_resume(Workspace *self, GError **error);

/* follower.c */

typedef enum {
    FOLLOWING_FINE,
    FOLLOWING_CONFLICTS, /* the user has been told of the conflicts */
    FOLLOWING_DIED,
} Following;

/* Lets the follower end its round, if there is a follower. The caller must not have the turn. */
Following workspace_stop_following(Workspace *self);

/* recover.c */

/* With `is_reset`, the outputs are about to be forgotten, and may make room on a full disk. */
gboolean workspace_recover_all(Workspace *self, gboolean is_reset, GError **error);
/* Takes note of the runs that were killed beside others, which leaves their edits in place. */
void workspace_note_killed(Workspace *self);
