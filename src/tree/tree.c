#include "tree/tree.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/path.h"

static Tree *tree_with(TreePaths *paths)
{
    Tree *tree = g_new(Tree, 1);
    *tree = (Tree){.entries = g_array_new(FALSE, FALSE, sizeof(Entry)), .paths = paths};
    return tree;
}

Tree *tree_new(void)
{
    TreePaths *paths = g_rc_box_new0(TreePaths);
    paths->added = g_string_chunk_new(16384);
    return tree_with(paths);
}

Tree *tree_new_beside(const Tree *other)
{
    return tree_with(g_rc_box_acquire(other->paths));
}

Tree *tree_new_root(void)
{
    Tree *tree = tree_new();
    tree_finish(tree);
    return tree;
}

/* With room for a few more than the `count` that are expected. */
static GArray *entries_new(guint count)
{
    GArray *entries = g_array_sized_new(FALSE, FALSE, sizeof(Entry), count + count / 8);
    memory_prepare(entries->data, count * sizeof(Entry));
    return entries;
}

void tree_reserve(Tree *tree, guint count)
{
    g_assert(tree_size(tree) == 0);
    g_array_unref(tree->entries);
    tree->entries = entries_new(count);
}

void tree_add_all(Tree *tree, const Tree *other)
{
    guint first = tree_size(tree);
    g_array_append_vals(tree->entries, other->entries->data, tree_size(other));
    for (guint i = first; tree->paths != other->paths && i < tree_size(tree); i++)
        tree_entry(tree, i)->path =
            g_string_chunk_insert(tree->paths->added, tree_entry(tree, i)->path);
}

Tree *tree_copy(const Tree *tree)
{
    Tree *copy = tree_new_beside(tree);
    tree_reserve(copy, tree_size(tree));
    tree_add_all(copy, tree);
    return copy;
}

static void paths_clear(gpointer data)
{
    TreePaths *paths = data;
    g_string_chunk_free(paths->added);
    g_clear_pointer(&paths->loaded, g_bytes_unref);
}

void tree_free(Tree *tree)
{
    g_array_unref(tree->entries);
    g_rc_box_release_full(tree->paths, paths_clear);
    g_free(tree);
}

Entry *tree_add_copy(Tree *tree, const Entry *entry)
{
    Entry copy = *entry;
    copy.path = g_string_chunk_insert(tree->paths->added, entry->path);
    g_array_append_val(tree->entries, copy);
    return tree_entry(tree, tree_size(tree) - 1);
}

Entry *tree_add(Tree *tree, const char *path, EntryKind kind)
{
    return tree_add_copy(tree, &(Entry){.path = path, .kind = kind});
}

int entry_compare(const void *a, const void *b)
{
    return path_compare(((const Entry *)a)->path, ((const Entry *)b)->path);
}

/* Appends the directories above `path` that the sorted entries so far do not hold. */
static void add_parents(Tree *tree, const char *path)
{
    const char *last = tree_entry(tree, tree_size(tree) - 1)->path;
    gsize shared = 0;
    while (last[shared] && last[shared] == path[shared])
        shared++;
    if (!last[shared] && path[shared] == '/')
        shared++;
    for (const char *slash = path + shared; (slash = strchr(slash, '/')); slash++) {
        Entry parent = {.path = g_string_chunk_insert_len(tree->paths->added, path, slash - path),
                        .kind = ENTRY_DIRECTORY};
        g_array_append_val(tree->entries, parent);
    }
}

static void add_in_order(Tree *tree, const Entry *entry)
{
    Entry *last = tree_entry(tree, tree_size(tree) - 1);
    if (entry->kind == ENTRY_NONE)
        return;
    if (g_str_equal(entry->path, last->path)) {
        *last = *entry;
    } else if (last->kind == ENTRY_DIRECTORY || !path_below(entry->path, last->path)) {
        add_parents(tree, entry->path);
        g_array_append_vals(tree->entries, entry, 1);
    }
}

static int compare_with_data(gconstpointer a, gconstpointer b, G_GNUC_UNUSED gpointer data)
{
    return entry_compare(a, b);
}

/* Whether add_in_order() would just append `entry` after `last`. */
static gboolean follows(const Entry *last, const Entry *entry)
{
    const char *before = last->path, *path = entry->path;
    for (; *before && *before == *path; before++)
        path++;
    gboolean is_below = !*before && *path == '/';
    return entry->kind != ENTRY_NONE && (!is_below || last->kind == ENTRY_DIRECTORY) &&
           path_compare(before, path) < 0 && !strchr(path + is_below, '/');
}

/* How many entries at the start are as in a finished tree. */
static guint count_finished(const Entry *all, guint count)
{
    guint finished = count > 0 && !*all->path && all->kind == ENTRY_DIRECTORY;
    while (finished > 0 && finished < count && follows(&all[finished - 1], &all[finished]))
        finished++;
    return finished;
}

/* Most trees are a sorted one with a few entries added, so only those are sorted, and merged in. */
void tree_finish(Tree *tree)
{
    Entry *all = (Entry *)(void *)tree->entries->data;
    guint count = tree_size(tree), sorted = count_finished(all, count);
    if (count > 0 && sorted == count)
        return;
    G_GNUC_UNUSED g_autoptr(GArray) added = tree->entries;
    sorted = MAX(sorted, MIN(count, 1));
    while (sorted < count && entry_compare(&all[sorted - 1], &all[sorted]) <= 0)
        sorted++;
    if (sorted < count)
        g_qsort_with_data(all + sorted, (int)(count - sorted), sizeof *all, compare_with_data,
                          NULL); /* the sort is stable */

    tree->entries = entries_new(count);
    tree_add(tree, "", ENTRY_DIRECTORY);
    for (guint i = 0, j = sorted; i < sorted || j < count;)
        add_in_order(tree, j == count || (i < sorted && entry_compare(&all[i], &all[j]) <= 0)
                               ? &all[i++]
                               : &all[j++]);
}

Entry *tree_find(const Tree *tree, const char *path)
{
    Entry key = {.path = path};
    if (tree_size(tree) == 0)
        return NULL;
    return bsearch(&key, tree->entries->data, tree_size(tree), sizeof key, entry_compare);
}

Entry *tree_end_of(const Tree *tree, const Entry *entry)
{
    guint low = (guint)(entry - tree_entry(tree, 0)) + 1;
    guint high = entry->kind == ENTRY_DIRECTORY ? tree_size(tree) : low;
    /* Most directories are small, so the end is first sought nearby. */
    for (guint step = 8; step < high - low; step *= 4) {
        if (!path_below(tree_entry(tree, low + step)->path, entry->path))
            high = low + step;
        else
            low += step + 1;
    }
    while (low < high) {
        guint middle = low + (high - low) / 2;
        if (path_below(tree_entry(tree, middle)->path, entry->path))
            low = middle + 1;
        else
            high = middle;
    }
    return tree_entry(tree, low);
}

static gboolean is_plain_source(const Entry *entry)
{
    return entry->role == ROLE_SOURCE && entry_is_source(entry);
}

gboolean tree_has_sources(const Tree *tree, const Entry *entry)
{
    /* Most directories start with one, which saves finding their end. */
    if (entry->kind == ENTRY_DIRECTORY && entry + 1 < tree_entry(tree, tree_size(tree)) &&
        is_plain_source(entry + 1) && path_below(entry[1].path, entry->path))
        return TRUE;
    for (const Entry *end = tree_end_of(tree, entry); entry < end; entry++)
        if (is_plain_source(entry))
            return TRUE;
    return FALSE;
}

static gboolean entry_equal(const Entry *a, const Entry *b)
{
    return (a->path == b->path || g_str_equal(a->path, b->path)) && entry_same_content(a, b) &&
           a->role == b->role && a->flags == b->flags && a->mode == b->mode &&
           a->maker == b->maker && memcmp(&a->stat, &b->stat, sizeof a->stat) == 0;
}

gboolean tree_equal(const Tree *a, const Tree *b)
{
    guint same = 0;
    while (same < MIN(tree_size(a), tree_size(b)) &&
           entry_equal(tree_entry(a, same), tree_entry(b, same)))
        same++;
    return same == tree_size(a) && same == tree_size(b);
}

Tree *tree_without_outputs(const Tree *tree)
{
    Tree *rest = tree_new_beside(tree);
    for (guint i = 0; i < tree_size(tree); i++)
        if (tree_entry(tree, i)->role < ROLE_RESULT)
            g_array_append_vals(rest->entries, tree_entry(tree, i), 1);
    tree_finish(rest);
    return rest;
}

const char *tree_walk_next(TreeWalk *walk)
{
    const char *path = NULL;
    for (guint i = 0; i < MAX_WALKED_TREES; i++) {
        const Tree *tree = walk->trees[i];
        Entry *entry =
            tree && walk->next[i] < tree_size(tree) ? tree_entry(tree, walk->next[i]) : NULL;
        int order = !entry  ? 1
                    : !path ? -1
                    : entry->path == path || g_str_equal(entry->path, path)
                        ? 0
                        : path_compare(entry->path, path);
        for (guint j = 0; order < 0 && j < i; j++)
            walk->at[j] = NULL;
        path = order < 0 ? entry->path : path;
        walk->at[i] = order <= 0 ? entry : NULL;
    }
    for (guint i = 0; i < MAX_WALKED_TREES; i++)
        walk->next[i] += walk->at[i] != NULL;
    return path;
}

static const Entry *unless_output(const Entry *entry)
{
    return entry && entry->role < ROLE_RESULT ? entry : NULL;
}

GArray *tree_diff(const Tree *before, const Tree *after)
{
    GArray *changes = g_array_new(FALSE, FALSE, sizeof(Change));
    for (TreeWalk walk = {.trees = {before, after}}; tree_walk_next(&walk);) {
        Change change = {.before = unless_output(walk.at[0]), .after = unless_output(walk.at[1])};
        if (change.before && change.after ? entry_has(change.before, FLAG_REWRITE) ||
                                                !entry_same_content(change.before, change.after)
                                          : change.before || change.after)
            g_array_append_val(changes, change);
    }
    return changes;
}

const char *change_path(const Change *change)
{
    return change->after ? change->after->path : change->before->path;
}

gboolean change_is_source(const Change *change)
{
    return entry_is_source(change->before) || entry_is_source(change->after);
}

guint changes_count_sources(const GArray *changes)
{
    guint count = 0;
    for (guint i = 0; i < changes->len; i++)
        count += change_is_source(&g_array_index(changes, Change, i)) != 0;
    return count;
}
