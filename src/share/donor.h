/* A snapshot, or another checkout's draft, from which steps may be adopted. */
#pragma once

#include "store/workspace_dir.h"

typedef struct {
    Manifest *manifest;
    WorkspaceDir *locked_dir; /* the locked directory, if the donor is a draft */
    Tree *tree;               /* NULL until it is loaded */
    guint distance;           /* at least this many sources differ from the checkout's */
    int wholeness;            /* caches donor_is_whole(); 0 until that is known */
} Donor;

/* `holder` is the directory of a snapshot or a workspace. Returns NULL if it has nothing to adopt
 * now. */
Donor *donor_open(const Store *store, const char *holder, const Summary *summary);
void donor_free(Donor *donor);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Donor, donor_free)

/* NULL if the tree is lost or damaged. */
const Tree *donor_load_tree(Donor *donor);

/* Whether all the donor's files are as they were written. This examines each of them. */
gboolean donor_is_whole(const Store *store, Donor *donor);

/* Sorts the nearest donor first, then the newest. With a `line`, the newest is the donor whose step
 * of that line grew last. Among donors with the same work, the cheapest to use comes first. */
void donors_sort(GPtrArray *donors, const char *line);
