/* Finds the snapshots and drafts that have a step, without reading their manifests.
 *
 * A project's `steps` directory holds a symlink for each step of each holder. A link is only a
 * hint. */
#pragma once

#include "store/manifest.h"

typedef struct {
    StepKind kind;
    char *line;
    char *name; /* the link's name */
} Listed;

/* `holder` is the directory of the snapshot, or of the workspace whose draft it is. Makes the
 * holder's links match the manifest's steps. */
gboolean step_index_publish(const Store *store, const Manifest *manifest, const char *holder,
                            GError **error);
void step_index_withdraw(const Store *store, const char *project_dir, const char *holder);

/* The Listed steps of the attached project, except for those of the workspace `own` (may be
 * NULL). */
GPtrArray *step_index_list(const Store *store, const char *own);
/* Returns the holder. If that is gone, removes the link and returns NULL. */
char *step_index_resolve(const Store *store, const Listed *listed);

/* Removes the links whose holders are gone, in every project. */
void step_index_sweep(const Store *store);
