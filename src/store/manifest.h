/* What `manifest.json` says of a snapshot, or of a workspace's draft. Either is a directory that
 * also holds `tree` and `layer/`. Its files are its own layer on top of those of the snapshots in
 * `below`. A draft's layer is writable, and sealing it makes a snapshot. */
#pragma once

#include "policy/clearance.h"
#include "store/durable.h"
#include "store/step.h"

#include "store/summary.h"

#define DRAFT_NAME "draft"

typedef struct {
    char *dir;
    char *project_dir;
    GPtrArray *below; /* ids, topmost first */
    GPtrArray *steps;
    GPtrArray *cleaned; /* the lines of steps whose outputs have been deleted here */
    GPtrArray *sought;  /* what a remote has been asked for at this commit */
    GPtrArray *denied;  /* the globs of sources that were denied to every shareable step */
    char *cpu;          /* the CPU features that those steps ran with, between spaces */
    Summary summary;
    char *head;     /* the commit that was checked out */
    char *branch;   /* or "" */
    char *checkout; /* the root of the checkout that made it */
    char *checkout_id;
    char *path;      /* the workspace's path, as its last run saw it */
    char *census;    /* of a snapshot: see store/census.h */
    char *signer;    /* the public key of a pulled snapshot at or below this; or "" */
    Clearance holds; /* the labels and domains that its runs read from the record */
    gint64 newest;   /* no file in it is dated later */
    gint64 made;
    gint64 bottom_bytes; /* the size of the lowest sealed layer */
    gint64 upper_bytes;  /* the size of the other sealed layers */
    Moment written;
    gboolean shared; /* not made under --no-share */
    gboolean
        names_real_paths;     /* its outputs may name the real paths of the checkout that made it */
    gboolean is_copy;         /* a draft whose layer is the whole workspace */
    gboolean has_news;        /* a draft with outputs that the snapshots below lack */
    gboolean lists_outputs;   /* the tree lists outputs too; not so in format 1 */
    gboolean is_composed;     /* a snapshot that an adoption made, with nothing of its own */
    guint32 unproven;         /* the maker whose adopted results may be of other sources, or 0 */
    gboolean has_only_copies; /* has outputs that no build remakes and the checkout lacks */
    json_t *loaded;           /* the manifest as it was read */
} Manifest;

/* NULL if the manifest is missing or damaged. */
Manifest *manifest_load(const Store *store, const char *dir);

/* A draft in `dir` that starts as `base`, or empty if that is NULL. Nothing is written. */
Manifest *manifest_new_draft(const Store *store, const char *dir, const Manifest *base);

/* A copy of the manifest, for `dir`. Nothing is written. */
Manifest *manifest_copy(const Store *store, const Manifest *manifest, const char *dir);

/* The manifest as a remote gets it, with nothing that names this machine or its user. */
json_t *manifest_to_remote(const Manifest *manifest, const char *head, const char *branch);

/* The reverse of manifest_to_remote(), for the attached project. The result has no directory yet,
 * and has `url` as its checkout. */
Manifest *manifest_from_remote(const Store *store, const json_t *json, const char *url,
                               const char *signer);

/* Writes the manifest, unless it is as it was read. */
gboolean manifest_save(const Manifest *manifest, GError **error);
void manifest_free(Manifest *manifest);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Manifest, manifest_free)

/* The id of the snapshot that the manifest describes; NULL for a draft, or one that is still on a
 * remote. */
const char *manifest_snapshot_id(const Manifest *manifest);
/* The directory of the sealed snapshot `id` of a project. */
char *snapshot_dir(const char *project_dir, const char *id);

Tree *manifest_load_tree(const Manifest *manifest);
gboolean manifest_save_tree(const Manifest *manifest, const Tree *tree, GError **error);

/* These give `to` the files of `from` by hard links, which is safe as the files are only ever
 * replaced. `to` must have none yet. */
void manifest_share_inputs(const Manifest *from, const Manifest *to);
gboolean manifest_share_tree(const Manifest *from, const Manifest *to, GError **error);

/* Keeps in `denied` only the globs that `others` has too. With `is_first`, takes all of
 * `others`. */
void manifest_narrow_denied(Manifest *manifest, const GPtrArray *others, gboolean is_first);
void manifest_add_cpu(Manifest *manifest, const char *features);

/* The directories of all its layers, topmost first. */
GPtrArray *manifest_layers(const Manifest *manifest);
gboolean manifest_has_layers(const Manifest *manifest);
