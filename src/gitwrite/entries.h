/* The entries of a git index, read and written without git. What a command has left is parsed here
 * and never shown to the host's git. No extension of the format is carried over. */
#pragma once

#include <glib.h>

enum {
    INDEX_STAT_SIZE = 40,
    INDEX_MAX_ID_LENGTH = 64,
    INDEX_MODE_SUBMODULE = 0160000,
};

typedef struct IndexEntry IndexEntry;
struct IndexEntry {
    guint8 stat[INDEX_STAT_SIZE];
    guint32 mode;
    char id[INDEX_MAX_ID_LENGTH + 1];
    guint stage;
    gboolean is_assumed_unchanged;
    gboolean is_skipped;  /* it is outside a sparse checkout */
    gboolean is_intended; /* by `git add -N` */
    IndexEntry *next;     /* the path's next stage in a conflict */
};

/* Path -> IndexEntry. */
typedef GTree Entries;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Entries, g_tree_unref)

/* `index` is NULL for a missing file. `id_length` is the length of a git object's id in
 * hexadecimal. A split or a sparse index is an error. */
Entries *entries_parse(GBytes *index, gsize id_length, GError **error);
GBytes *entries_format(Entries *entries, gsize id_length);

/* The paths at which the two differ. The strings belong to the arguments. */
GPtrArray *entries_compare(Entries *before, Entries *after);

/* Takes out the marks that would hide a changed file from git, unless `before` has them. Returns
 * whether there were any. */
gboolean entries_drop_marks(Entries *after, Entries *before, gboolean is_sparse);

/* Whether git allows this entry. Its path then stays in the tree, and out of any .git. */
gboolean entries_is_valid(const char *path, const IndexEntry *entry);

/* Makes the changes from `before` to `after` in `host` too. Fails if the host has changed one of
 * those paths in another way, or for a path that git would refuse. */
gboolean entries_merge(Entries *host, Entries *before, Entries *after, GError **error);
