/* A snapshot: a directory that holds `manifest.json`, `tree` and `layer/`. Its workspace is its own
 * layer on top of those of the snapshots in `below`.
 *
 * A checkout's draft has the same shape, and no id until it is sealed. */
#pragma once

#include "policy/clearance.h"
#include "store/durable.h"
#include "store/recipe.h"
#include "store/summary.h"

typedef struct {
    char *id; /* NULL for a draft */
    char *dir;
    char *project_dir;
    GPtrArray *below; /* ids, topmost first */
    json_t *key;
    GPtrArray *commands; /* those that changed its outputs */
    GPtrArray *denied;   /* the globs of sources that none of those could read */
    Summary summary;
    char *head;      /* the commit that was checked out */
    char *branch;    /* or "" */
    char *checkout;  /* the root of the checkout that made it */
    char *signer;    /* of the pulled snapshot that it is or stands on; "" if all was made here */
    char *installed; /* `summary.installs` when dependencies were last installed, or "" */
    json_t *made_on; /* see machine_note() */
    Clearance holds; /* what the runs that made it had read of the record */
    gint64 newest;   /* no file in it is dated later */
    gint64 made;
    gint64 bottom_bytes; /* of the lowest sealed layer */
    gint64 upper_bytes;  /* of the other sealed layers */
    Moment written;
    gboolean shared;    /* not made under --no-share */
    gboolean succeeded; /* its outputs were last changed by a run that did */
    gboolean tied;      /* its outputs may name the real paths of the checkout that made it */
    gboolean is_copy;   /* a draft whose layer is the whole workspace */
    gboolean has_news;  /* a draft with outputs that the snapshots below lack */
    json_t *loaded;     /* the manifest as it was read */
} Snapshot;

/* NULL if the manifest is missing or damaged. */
Snapshot *snapshot_load(const Store *store, const char *dir, const char *id);

/* A draft in `dir` that starts as `base`, or empty if that is NULL. Nothing is written. */
Snapshot *snapshot_new_draft(const Store *store, const char *dir, const json_t *key,
                             const Snapshot *base);

/* The same manifest, for `dir` and without an id. Nothing is written. */
Snapshot *snapshot_copy(const Store *store, const Snapshot *snapshot, const char *dir);

/* What a remote is told of it: nothing that names this machine or its user. */
json_t *snapshot_to_remote(const Snapshot *snapshot, const char *head, const char *branch);

/* The reverse, for the attached project. It has no directory yet, and `url` as its checkout. */
Snapshot *snapshot_from_remote(const Store *store, const json_t *json, const char *url,
                               const char *signer);

/* Writes the manifest, unless it is as it was read. */
gboolean snapshot_save(const Snapshot *snapshot, GError **error);
void snapshot_free(Snapshot *snapshot);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Snapshot, snapshot_free)

/* The directory of the sealed snapshot `id` of a project. */
char *snapshot_dir(const char *project_dir, const char *id);

Tree *snapshot_load_tree(const Snapshot *snapshot);
gboolean snapshot_save_tree(const Snapshot *snapshot, const Tree *tree, GError **error);

/* By a hard link, which is safe as a tree file is only ever replaced. `to` must have none yet. */
gboolean snapshot_share_tree(const Snapshot *from, const Snapshot *to, GError **error);

/* The directories of all its layers, topmost first. */
GPtrArray *snapshot_layers(const Snapshot *snapshot);
gboolean snapshot_has_layers(const Snapshot *snapshot);
