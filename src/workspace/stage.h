/* The stage: a workspace's draft, opened so that berth and commands can write to it.
 *
 * The caller has the turn on the draft's directory and has left PHASE_IDLE. For an overlay the
 * caller is in a mount namespace of its own, with power over all the user's files. */
#pragma once

#include "store/workspace_dir.h"
#include "tree/tree.h"

typedef struct {
    const WorkspaceDir *dir;
    Manifest *draft;
    Tree *tree; /* every entry of the workspace, with its stat there */
    char *root; /* holds "workspace" and "cache" */
    char *workspace_path;
    int workspace; /* the workspace directory, as a command sees it */
    int layer;     /* the root of the draft's own layer, where every change ends up */
    gboolean is_mounted;
    gboolean is_shared;    /* other runs' commands are at work in the stage */
    gint64 started;        /* berth's own writes have a ctime up to this; the command's are later */
    gint64 ended;          /* a later ctime is berth's own; 0 if berth has not written since */
    gboolean tree_changed; /* since the tree was saved */
    gboolean touched;      /* anything in the layer was written to */
} Stage;

/* Opens the draft that `dir` has. `mount` is its overlay as another run has mounted it, or -1.
 * Takes over the draft and the tree, also on failure. */
Stage *stage_open(const WorkspaceDir *dir, Manifest *draft, Tree *tree, int mount, GError **error);

/* Gives `dir` a new draft that starts as `from`: a snapshot, another directory's draft, or NULL for
 * an empty one. Takes over `tree`, which is that of `from` as it was loaded. */
Stage *stage_create(const WorkspaceDir *dir, const Manifest *from, Tree *tree, gboolean is_copy,
                    GError **error);

/* Reads the manifest and the tree again, after another run has had a turn. */
gboolean stage_reload(Stage *stage, GError **error);
/* Writes the tree if it has changed, and the manifest. */
gboolean stage_save(Stage *stage, GError **error);

/* Unmounts. The draft and the tree stay. */
void stage_close(Stage *stage);
void stage_free(Stage *stage);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Stage, stage_free)

/* file_open_parent_at() in the workspace. It also finds a stand-in .git that a back end without
 * namespaces has moved aside for other runs. */
int stage_open_parent(const Stage *stage, const char *path, const char **name);

/* Notes the stat that an entry has now, which is how a later change to it is seen. */
void stage_note_stat(const Stage *stage, Entry *entry);
