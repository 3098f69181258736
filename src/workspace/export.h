/* Finds what `export` names, and copies from a directory that has no synced list. */
#pragma once

#include "workspace/sync.h"

/* Returns the topmost paths of the stage that one of `globs` matches, sorted. Everything at and
 * below them is then listed and hashed, as sync_out() needs. */
GPtrArray *export_prepare(const Sync *sync, const GPtrArray *globs, GError **error);

/* Fails unless each of `globs` matches one of the paths `found`, or a directory above it does. */
gboolean export_check_found(const GPtrArray *found, const GPtrArray *globs, GError **error);

/* Drops from the synced list what the checkout lacks at, above and below the `paths`, so that a
 * sync out copies it again. */
void export_forget_missing(const Sync *sync, int root, const GPtrArray *paths);

typedef struct {
    WriteBack from;
    const Scope *scope; /* paths that the scope hides are left out */
    const Tree *spared; /* this tree's sources are left out too; may be NULL */
} ExportCopy;

/* Copies `path`, with all below it, to `name` in the host's directory `dir`. It replaces the files
 * that differ, as cp would. A symlink is copied as one, and none on the host is followed. */
gboolean export_copy(const ExportCopy *self, const char *path, int dir, const char *name,
                     GError **error);
