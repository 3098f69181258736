/* Finds which entries of the synced list the checkout still has, and which of them are
 * untouched. */
#pragma once

#include "base/observer.h"
#include "tree/tree.h"

typedef enum {
    KNOWN_GONE, /* missing, or changed between file and directory */
    KNOWN_CHANGED,
    KNOWN_UNTOUCHED,
    KNOWN_CLAIMED, /* an untouched file that the scan has taken over */
} KnownState;

typedef struct {
    const Tree *synced;
    Tree *now;      /* the same entries, with the present stat of each directory */
    guint8 *states; /* a KnownState for each */
    guint next;     /* where the next path is likely to be */
    int root;
} Known;

/* Looks at each entry below `root`. No file is read: it may be no source any more. Where a
 * directory has been replaced by one of the same age, `synced` is changed so that
 * known_is_reborn() can tell. */
Known *known_check(Tree *synced, int root, Observer *observer);
void known_free(Known *known);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Known, known_free)

/* Returns the entry in `now` if the file is known and untouched, and notes that it is claimed.
 * Quickest when the paths come roughly in order. */
Entry *known_claim(Known *known, const char *path);

/* Returns the tree of the claimed files, in order but without directories. After that,
 * `known` can only be freed. */
Tree *known_take_claimed(Known *known);

/* Sets the mode and stat of a directory in the checkout. Its birth time, or 0 where the filesystem
 * has none, takes the place of its size. FALSE with errno. */
gboolean known_read_directory_at(Entry *entry, int dir, const char *name);

/* Whether two entries from known_read_directory_at() are of different directories at one path. */
gboolean known_is_reborn(const Entry *then, const Entry *now);

typedef struct {
    int fd;
    gsize length; /* of its path, with the slash */
} OpenDirectory;

/* The directory of each of a series of paths below `root`, opened once for neighbours. */
typedef struct {
    int root;
    const char *path;      /* the last one */
    OpenDirectory open[8]; /* directories above it, outermost first */
    guint depth;
} Neighbours;

int neighbours_open_parent(Neighbours *self, const char *path);
void neighbours_clear(Neighbours *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Neighbours, neighbours_clear)
