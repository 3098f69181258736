/* Keeps a workspace and its checkout in step.
 *
 * The synced list is a tree of all that berth has carried either way, as the checkout had it then.
 * Whatever differs from it on one side is that side's change. */
#pragma once

#include "tree/write_back.h"
#include "workspace/lister.h"
#include "workspace/merge.h"

typedef struct {
    Lister lister;
    Tree **synced; /* the synced list, which the calls replace */
    const char *kept;
    const char *path; /* the workspace's path inside */
} Sync;

/* Whether the checkout differs from the synced list. */
gboolean sync_has_news(const Tree *synced, const Tree *host);

/* Brings the checkout's changes in. `how` needs no trees and no scope. Adds to *conflicts the
 * changes of running commands that this replaces; each was reported. */
gboolean sync_in(const Sync *self, MergeInput how, guint *conflicts, GError **error);

/* Copies the command's version of `path`, if it has one, to KEPT/conflicts, and tells the user.
 * `cause` is NULL if the checkout's file has changed too. */
gboolean sync_tell_conflict(const Sync *self, const char *path, gboolean has_version,
                            const char *cause, GError **error);

typedef struct {
    int root; /* the checkout */
    gboolean with_sources;
    gboolean with_results;
    gboolean only_fresh;      /* only the results that the last collect found changed */
    const GPtrArray *exports; /* paths, sorted by path_compare(); may be NULL */
    const Tree *found;        /* as in Effects; may be NULL */
    /* Not NULL while the command still runs: the Hash of each source that has gone out, by path. */
    GHashTable *written;
} SyncOut;

typedef struct {
    guint written;
    guint conflicts; /* changes that did not reach the checkout; each was reported */
    guint spared;    /* exports that were skipped, as the user's own files were in the way */
} SyncedOut;

/* Carries the workspace's changes out. Fails only if a change to a source could be neither made
 * nor kept. */
gboolean sync_out(const Sync *self, const SyncOut *what, SyncedOut *result, GError **error);

/* Leaves the checkout alone, and copies the changed sources to KEPT/unfinished. */
gboolean sync_keep_unfinished(const Sync *self, guint *files, GError **error);

/* Copies the outputs `entries` of the stage to KEPT/discarded, and says that `cause` drops them. */
gboolean sync_keep_discarded(const Sync *self, const GPtrArray *entries, const char *cause,
                             GError **error);

/* Whether the workspace has an output that no build makes again and the checkout lacks. Adds each
 * to `entries` if that is not NULL. */
gboolean sync_find_only_copies(const Sync *self, GPtrArray *entries);

enum {
    SYNC_RELOCATIONS = 4
};

/* How paths inside map to the host. */
typedef struct {
    char *home;
    Relocation outward[SYNC_RELOCATIONS];
    Relocation inward[SYNC_RELOCATIONS];
} Relocations;

/* `real` is the host's path of what a command saw at `path`. */
void relocations_init(Relocations *self, const Store *store, const char *path, const char *real);
void relocations_clear(Relocations *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Relocations, relocations_clear)
