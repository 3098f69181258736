/* A tree: entries sorted by path_compare(), the root ("") and every directory included.
 *
 * Build one with tree_add() in any order, then call tree_finish(). Pointers to entries last until
 * the tree is next added to or finished. */
#pragma once

#include "base/file.h"
#include "base/hash.h"

typedef enum {
    ENTRY_NONE, /* dropped by tree_finish() */
    ENTRY_DIRECTORY,
    ENTRY_FILE,
    ENTRY_EXECUTABLE,
    ENTRY_SYMLINK,
} EntryKind;

typedef struct {
    const char *path;
    EntryKind kind;
    gboolean restamp;    /* its time in the stage has stood for other content too */
    gboolean is_pointer; /* it names a file that Git LFS keeps; known only for commits */
    Hash hash;           /* of the content or the link's target; zero for a directory */
    FileStat stat;       /* of the file that had this content: in the checkout, or in a layer */
} Entry;

typedef struct {
    GArray *entries;
    GStringChunk *paths;
    GMappedFile *file; /* holds the paths of entries that were loaded; or NULL */
} Tree;

Tree *tree_new(void);
Tree *tree_copy(const Tree *tree);
void tree_free(Tree *tree);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tree, tree_free)

Entry *tree_add(Tree *tree, const char *path, EntryKind kind);

void tree_add_all(Tree *tree, const Tree *other);

/* Sorts, drops ENTRY_NONE, keeps the last added of equal paths, and adds missing directories. */
void tree_finish(Tree *tree);

/* The order of a finished tree, for two pointers to Entry. */
int entry_compare(const void *a, const void *b);

static inline guint tree_size(const Tree *tree)
{
    return tree->entries->len;
}

static inline Entry *tree_entry(const Tree *tree, guint index)
{
    return &g_array_index(tree->entries, Entry, index);
}

Entry *tree_find(const Tree *tree, const char *path);

/* One past the last entry that lies below `entry`. */
Entry *tree_end_of(const Tree *tree, const Entry *entry);

EntryKind entry_kind_from_mode(mode_t mode);
/* The permissions that an entry of this kind has in a stage. */
mode_t entry_kind_mode(EntryKind kind);
gboolean entry_same_content(const Entry *a, const Entry *b);
/* Whether it counts as one of the user's files: not a directory, not in a .git stand-in. */
gboolean entry_is_source(const Entry *entry);

/* Sets kind, stat and hash from what is at `name`. The hash of `known` (may be NULL) is taken over
 * if its stat still holds. The kind is ENTRY_NONE for a special file. FALSE with errno. */
gboolean entry_read_at(Entry *entry, int dir, const char *name, const Entry *known);

/* One path that differs; either side may be NULL. */
typedef struct {
    const Entry *before;
    const Entry *after;
} Change;

/* The Changes in order of path, pointing into both trees. */
GArray *tree_diff(const Tree *before, const Tree *after);
const char *change_path(const Change *change);
gboolean change_is_source(const Change *change);
guint changes_count_sources(const GArray *changes);
