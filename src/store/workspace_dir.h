/* The directory of a workspace: its draft, a link to the snapshot that it last stood on (its base),
 * and a lock file that says how far the last work on it came.
 *
 * Any number of runs may have it open, and they take turns to read or change it. A visit has it to
 * itself. The kernel frees both locks when a process dies. */
#pragma once

#include "store/manifest.h"

typedef enum {
    PHASE_IDLE = 'i',
    PHASE_CHANGING = 'c', /* berth is changing the draft, which may not match its tree */
    PHASE_IN_USE = 'r',   /* commands have been started in it; see store/members.h */
} Phase;

typedef struct {
    const Store *store;
    char *path;
    char *draft_dir;
    gboolean is_private; /* a run's private copy, which goes once it is idle */
    int lock;
    int turn; /* -1 unless it is this process's turn */

    /* The lock file, as of this process's last turn. */
    Phase phase;
    Moment phase_began;
    Moment changed;       /* when the draft was last written to */
    gint64 generation;    /* grows with each write of the lock file */
    gboolean is_replaced; /* the draft may lack outputs that the synced list has */
    json_t *session;      /* the terms of the runs that use it; NULL if it is idle */
} WorkspaceDir;

/* Opens the attached checkout's own workspace for a run, creating it if need be, and waits for a
 * turn. */
WorkspaceDir *workspace_dir_open(const Store *store, GError **error);
WorkspaceDir *workspace_dir_new_private(const Store *store, GError **error);
/* Opens any workspace for a visit. Fails with the code EAGAIN if anyone else has it open. */
WorkspaceDir *workspace_dir_visit(const Store *store, const char *path, GError **error);
void workspace_dir_free(WorkspaceDir *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(WorkspaceDir, workspace_dir_free)

/* The paths of the attached checkout's private copies. */
GPtrArray *workspace_dir_list_private(const Store *store);

/* Reads the lock file again. Fails if the directory has been deleted. */
gboolean workspace_dir_take_turn(WorkspaceDir *self, GError **error);
void workspace_dir_end_turn(WorkspaceDir *self);

/* Writes the lock file. Leaving PHASE_IDLE comes before any change to the draft. */
gboolean workspace_dir_set_phase(WorkspaceDir *self, Phase phase, GError **error);

/* Whether the draft is safe from a crash: the machine has not stopped since the draft was written,
 * or the draft was on disk by then. */
gboolean workspace_dir_is_durable(const WorkspaceDir *self);
/* NULL if there is no draft, or it cannot be trusted. */
Manifest *workspace_dir_load_draft(const WorkspaceDir *self);
/* Whether the draft is only a leftover of a seal that was killed. */
gboolean workspace_dir_has_dead_draft(const WorkspaceDir *self);
/* Needs no lock. NULL if there is no base. */
Manifest *workspace_dir_load_base(const Store *store, const char *path);
/* `snapshot` is a snapshot's directory, or NULL. A draft that does not stand on the base is dead,
 * so this is the one step in which a draft is sealed or replaced. */
gboolean workspace_dir_set_base(const WorkspaceDir *self, const char *snapshot, GError **error);

/* If a run that writes back was killed in the workspace, or with `always`, moves all that was
 * written to the draft into `kept` and sets *place to where. */
gboolean workspace_dir_keep_layer(const WorkspaceDir *self, gboolean always, char **place,
                                  GError **error);

/* Takes no lock. Sets *last_use if the workspace has been used. */
gboolean workspace_dir_is_held(const char *path, gint64 *last_use);

/* Deletes the draft with its members' files, and leaves the workspace idle. */
gboolean workspace_dir_drop_draft(WorkspaceDir *self, GError **error);
