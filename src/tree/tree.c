#include "tree/tree.h"

#include <stdlib.h>
#include <string.h>

#include "base/path.h"

Tree *tree_new(void)
{
    Tree *tree = g_new0(Tree, 1);
    tree->entries = g_array_new(FALSE, FALSE, sizeof(Entry));
    tree->paths = g_string_chunk_new(16384);
    return tree;
}

void tree_add_all(Tree *tree, const Tree *other)
{
    guint first = tree_size(tree);
    g_array_append_vals(tree->entries, other->entries->data, tree_size(other));
    for (guint i = first; i < tree_size(tree); i++)
        tree_entry(tree, i)->path = g_string_chunk_insert(tree->paths, tree_entry(tree, i)->path);
}

Tree *tree_copy(const Tree *tree)
{
    Tree *copy = tree_new();
    tree_add_all(copy, tree);
    return copy;
}

void tree_free(Tree *tree)
{
    g_array_unref(tree->entries);
    g_string_chunk_free(tree->paths);
    g_clear_pointer(&tree->file, g_mapped_file_unref);
    g_free(tree);
}

Entry *tree_add(Tree *tree, const char *path, EntryKind kind)
{
    Entry entry = {.path = g_string_chunk_insert(tree->paths, path), .kind = kind};
    g_array_append_val(tree->entries, entry);
    return tree_entry(tree, tree_size(tree) - 1);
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
        Entry parent = {.path = g_string_chunk_insert_len(tree->paths, path, slash - path),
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

/* Most trees are a sorted one with a few entries added, so only those are sorted, and merged in. */
void tree_finish(Tree *tree)
{
    g_autoptr(GArray) added = tree->entries;
    Entry *all = (Entry *)(void *)added->data;
    guint count = added->len, sorted = MIN(count, 1);
    while (sorted < count && entry_compare(&all[sorted - 1], &all[sorted]) <= 0)
        sorted++;
    if (sorted < count)
        g_qsort_with_data(all + sorted, (int)(count - sorted), sizeof *all, compare_with_data,
                          NULL); /* stable */

    tree->entries = g_array_sized_new(FALSE, FALSE, sizeof(Entry), count + count / 8);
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
    while (low < high) {
        guint middle = low + (high - low) / 2;
        if (path_below(tree_entry(tree, middle)->path, entry->path))
            low = middle + 1;
        else
            high = middle;
    }
    return tree_entry(tree, low);
}

EntryKind entry_kind_from_mode(mode_t mode)
{
    if (S_ISREG(mode))
        return mode & S_IXUSR ? ENTRY_EXECUTABLE : ENTRY_FILE;
    return S_ISDIR(mode) ? ENTRY_DIRECTORY : S_ISLNK(mode) ? ENTRY_SYMLINK : ENTRY_NONE;
}

mode_t entry_kind_mode(EntryKind kind)
{
    return kind == ENTRY_FILE ? 0644 : kind == ENTRY_SYMLINK ? 0777 : 0755;
}

gboolean entry_same_content(const Entry *a, const Entry *b)
{
    return a->kind == b->kind && hash_equal(&a->hash, &b->hash);
}

gboolean entry_is_source(const Entry *entry)
{
    return entry && entry->kind != ENTRY_DIRECTORY && !path_has_git(entry->path);
}

gboolean entry_read_at(Entry *entry, int dir, const char *name, const Entry *known)
{
    struct stat st;
    if (fstatat(dir, name, &st, AT_SYMLINK_NOFOLLOW) < 0)
        return FALSE;
    FileStat stat = file_stat_from(&st);
    EntryKind kind = entry_kind_from_mode(st.st_mode);
    Hash hash = {0};

    if (known && known->kind == kind && file_stat_equal(&known->stat, &stat)) {
        hash = known->hash;
    } else if (kind == ENTRY_SYMLINK) {
        g_autofree char *target = file_read_link_at(dir, name);
        if (!target)
            return FALSE;
        hash = hash_data(target, strlen(target));
    } else if (S_ISREG(st.st_mode)) {
        auto_fd int fd = file_open_regular_at(dir, name, &st);
        if (fd < 0 || !hash_fd(fd, &hash))
            return FALSE;
    }
    entry->kind = kind;
    entry->stat = stat;
    entry->hash = hash;
    return TRUE;
}

GArray *tree_diff(const Tree *before, const Tree *after)
{
    GArray *changes = g_array_new(FALSE, FALSE, sizeof(Change));
    guint i = 0, j = 0;
    while (i < tree_size(before) || j < tree_size(after)) {
        int order = i == tree_size(before)  ? 1
                    : j == tree_size(after) ? -1
                    : g_str_equal(tree_entry(before, i)->path, tree_entry(after, j)->path)
                        ? 0
                        : entry_compare(tree_entry(before, i), tree_entry(after, j));
        Change change = {order <= 0 ? tree_entry(before, i++) : NULL,
                         order >= 0 ? tree_entry(after, j++) : NULL};
        if (order != 0 || change.before->restamp ||
            !entry_same_content(change.before, change.after))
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
