/* Makes a stage hold the wanted tree, dated so that a build tool sees exactly what changed.
 * docs/how-it-works.md lists the rules. */
#pragma once

#include "base/observer.h"
#include "tree/sources.h"
#include "workspace/stage.h"

typedef struct {
    const Sources *sources;
    const Relocation *inward;
    const char *canonical; /* the workspace's path inside, which absolute symlinks may name */
    Observer *observer;
} Supply;

/* Takes over `wanted`, from merge_trees(), and makes it the stage's tree. An entry that was written
 * keeps FLAG_FRESH, and is corrected if the checkout has changed since it was scanned. A file that
 * a running command has just written stays. Returns once the filesystem's clock has passed every
 * time in the stage. */
gboolean apply_tree(Stage *stage, Tree *wanted, const Supply *supply, GError **error);
