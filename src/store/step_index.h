/* Finds the snapshots and drafts that have a step, without reading their manifests.
 *
 * A project's `steps` directory holds a symlink for each step of each. A link is only a hint. */
#pragma once

#include "store/manifest.h"

typedef struct {
    StepKind kind;
    char *line;
    char *name; /* of the link */
} Listed;

/* `holder` is the directory of the snapshot, or of the workspace whose draft it is. Makes the links
 * of that exactly the manifest's steps. */
gboolean step_index_publish(const Store *store, const Manifest *manifest, const char *holder,
                            GError **error);
void step_index_withdraw(const Store *store, const char *project_dir, const char *holder);

/* The Listed of the attached project, but for those of the workspace `own` (may be NULL). */
GPtrArray *step_index_list(const Store *store, const char *own);
/* The holder; or NULL if that is gone, and then the link goes too. */
char *step_index_resolve(const Store *store, const Listed *listed);

/* Removes the links whose holders are gone, in every project. */
void step_index_sweep(const Store *store);
