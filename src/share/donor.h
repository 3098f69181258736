/* A snapshot, or another checkout's draft, from which steps may be adopted. */
#pragma once

#include "store/workspace_dir.h"

typedef struct {
    Manifest *manifest;
    WorkspaceDir *candidate; /* if it is a draft: its directory, locked */
    Tree *tree;              /* NULL until it is loaded */
    guint distance;          /* at least so many of its sources differ from the checkout's */
    int wholeness;           /* 0 until it is known */
} Donor;

/* `holder` is the directory of a snapshot or a workspace. NULL if that has nothing to give now. */
Donor *donor_open(const Store *store, const char *holder, const Summary *summary);
void donor_free(Donor *donor);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Donor, donor_free)

/* NULL if it is lost or damaged. */
const Tree *donor_load_tree(Donor *donor);

/* Whether all its files are there as they were written. This looks at each of them. */
gboolean donor_is_whole(const Store *store, Donor *donor);

/* Puts the nearest first, and of those the newest. With a `line`, that is the one whose step of
 * this line grew last; and where several have the same work, the one that is cheapest to stand on.
 */
void donors_sort(GPtrArray *donors, const char *line);
