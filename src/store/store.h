/* The store under BERTH_HOME, as one checkout uses it. docs/store.md gives the layout. */
#pragma once

#include "base/json.h"
#include "tree/checkout.h"

#define CHECKOUT_FILE "checkout.json"
#define WORKSPACES "workspaces"
#define OWN_WORKSPACE "own"
#define PRIVATE_PREFIX "private-"
#define SYNCED_LIST "synced"
#define EMPTY_REPOSITORY "empty.git"

typedef struct {
    char *path;
    GArray *locks; /* descriptors, held until the Store is freed */
    /* Set by store_attach(). */
    char *repository_id; /* the project by content, whatever name it is given */
    char *project_id;
    char *project_dir;
    char *checkout_dir; /* its last part is the checkout's id, which a move does not change */
    char *checkout_root;
    json_t *identity;
    json_t *anchor;
    gboolean unshared; /* --no-share has been used since the last reset */
    gint64 reset_at;   /* snapshots that the checkout made before this are forgotten */
} Store;

/* Releases the locks on the checkout and its volumes, which a forked process would otherwise hold
 * too. */
void store_unlock(const Store *store);
void store_free(Store *store);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Store, store_free)

/* When `berth reset --project` last forgot the attached project's snapshots, in nanoseconds as
 * Manifest's `made`; 0 if never. Each call reads the file. */
gint64 store_project_reset_at(const Store *store);
gint64 store_read_reset_at(const char *project_dir);
/* Sets the project's reset time to now. */
gboolean store_reset_project(const Store *store, GError **error);

/* Whether the open directory `root` is the very checkout that was attached, and still exists. */
gboolean store_checkout_is_at(const Store *store, int root);

/* Saves `unshared` and `reset_at`. */
gboolean store_save_checkout(const Store *store, GError **error);
gboolean store_write_checkout(const char *dir, const json_t *anchor, gboolean unshared,
                              gint64 reset_at, GError **error);

char *store_checkout_dir(const Store *store, const char *id);
char *store_project_dir(const Store *store, const char *id);

/* Call before reporting on the store or deleting from it. Checks that the store is closed to
 * others, and its top directories are what they seem. */
gboolean store_prove(const Store *store, GError **error);

/* Keeps snapshots from being evicted, until the descriptor is closed. Hold it from choosing or
 * sealing one until a workspace names it as its base. */
int store_pin_snapshots(const Store *store);

/* Renames `path` into `scratch`, where a sweep deletes it, and returns its name there. */
char *store_set_aside(const Store *store, const char *path, GError **error);

/* Takes `path` away in one step, then deletes it. */
gboolean store_discard(const Store *store, const char *path, GError **error);

/* A directory for the life of one process, on the store's filesystem. */
typedef struct {
    char *path;
    int lock;
} Scratch;

Scratch *scratch_new(const Store *store, GError **error);
void scratch_free(Scratch *scratch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Scratch, scratch_free)

/* A name for a run, which sorts by time. */
char *store_name_run(void);

/* Where write-back keeps files for the run `run`. Not created. */
char *store_kept_dir(const Store *store, const char *run);

/* Deletes the scratch directories of dead processes, and kept files past their time. */
void store_sweep(const Store *store);

/* Fails if the store has been deleted. A directory made there then would block every later run. */
gboolean store_check_present(const Store *store, GError **error);
