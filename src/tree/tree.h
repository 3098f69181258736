/* A tree: entries sorted by path_compare(), the root ("") and every directory included.
 *
 * Build one with tree_add() in any order, then call tree_finish(). Pointers to entries last until
 * the tree is next added to or finished. */
#pragma once

#include "tree/entry.h"

/* Holds the paths of a tree and of its copies. */
typedef struct {
    GStringChunk *added;
    GBytes *loaded; /* the tree file, or NULL */
} TreePaths;

typedef struct {
    GArray *entries;
    TreePaths *paths;
} Tree;

Tree *tree_new(void);
Tree *tree_copy(const Tree *tree);
/* An empty tree to which entries of `other` can be appended as they are. */
Tree *tree_new_beside(const Tree *other);
/* A finished tree that holds only the root. */
Tree *tree_new_root(void);
void tree_free(Tree *tree);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tree, tree_free)

/* Makes room in an empty tree, which is quicker than letting a large one grow. */
void tree_reserve(Tree *tree, guint count);

Entry *tree_add(Tree *tree, const char *path, EntryKind kind);

Entry *tree_add_copy(Tree *tree, const Entry *entry);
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

gboolean tree_equal(const Tree *a, const Tree *b);
/* Whether a source lies at or below `entry`. */
gboolean tree_has_sources(const Tree *tree, const Entry *entry);
/* A copy of the tree without its outputs. */
Tree *tree_without_outputs(const Tree *tree);

enum {
    MAX_WALKED_TREES = 3
};

/* Steps through finished trees side by side. */
typedef struct {
    const Tree *trees[MAX_WALKED_TREES]; /* those at the end may be NULL */
    guint next[MAX_WALKED_TREES];
    Entry *at[MAX_WALKED_TREES]; /* each tree's entry at the present path, or NULL */
} TreeWalk;

/* Moves to the next path that any of the trees has, and returns it; NULL at the end. */
const char *tree_walk_next(TreeWalk *walk);

/* One path that differs; either side may be NULL. */
typedef struct {
    const Entry *before;
    const Entry *after;
} Change;

/* The Changes in order of path, pointing into both trees. Outputs count as absent. */
GArray *tree_diff(const Tree *before, const Tree *after);
const char *change_path(const Change *change);
gboolean change_is_source(const Change *change);
guint changes_count_sources(const GArray *changes);
