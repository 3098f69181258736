/* The files that the last scan of a checkout found, and which of them are untouched since. */
#pragma once

#include "base/observer.h"
#include "tree/tree.h"

typedef struct {
    Tree *tree;
    guint8 *marks;
    guint next; /* where the next path is likely to be */
    int root;
} Known;

/* Loads the tree file `cache`, if there is one, and looks at each of its files below `root`. None
 * is read: it may be no source any more. */
Known *known_check(const char *cache, int root, Observer *observer);
void known_free(Known *known);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Known, known_free)

/* TRUE if the file is known and untouched, and then notes that it is still a source. Quickest when
 * the paths come roughly in order. */
gboolean known_claim(Known *known, const char *path);

/* Returns the tree of the claimed files, in order but without directories. */
Tree *known_steal_claimed(Known *known);

/* The directory of each of a series of paths below `root`, opened once for neighbours. */
typedef struct {
    int root;
    int fd;
    const char *path;
    gsize length;
} Neighbours;

int neighbours_open_parent(Neighbours *self, const char *path);
void neighbours_clear(Neighbours *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Neighbours, neighbours_clear)
