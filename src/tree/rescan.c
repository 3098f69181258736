#include "tree/rescan.h"

#include <errno.h>

#include "base/path.h"
#include "tree/ignore.h"

static gboolean is_regular(const Entry *entry)
{
    return entry_is_file(entry) && entry->kind != ENTRY_SYMLINK;
}

static gboolean read_again(Tree *tree, int root, const char *path, gint64 now)
{
    if (*path == '/' || path_has_git(path) || ignore_is_rule_file(path))
        return FALSE;
    Entry *entry = tree_find(tree, path);
    struct stat st;
    /* An editor's temporary file has come and gone. */
    if (!entry)
        return !file_stat_at(root, path, &st) && errno == ENOENT;
    if (!is_regular(entry) || entry->role == ROLE_MADE ||
        entry_has(entry, FLAG_RELOCATED | FLAG_DETACHED))
        return FALSE;
    const Entry then = *entry;
    const char *name;
    auto_fd int parent = file_open_parent_at(root, path, &name);
    if (parent < 0 || !entry_read_at(entry, parent, name, &then) || !is_regular(entry))
        return FALSE;
    if (file_stat_is_young(&entry->stat, now))
        entry->stat.ctime = 0;
    if (!hash_equal(&entry->hash, &then.hash))
        entry->flags &= (guint16)~FLAG_WRITTEN;
    return TRUE;
}

gboolean rescan_files(Sources *sources, const Tree *synced, GHashTable *paths)
{
    g_autoptr(Tree) tree = tree_copy(synced);
    gint64 now = time_now(CLOCK_REALTIME);
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, paths);
    for (gpointer path; g_hash_table_iter_next(&iter, &path, NULL);)
        if (!read_again(tree, sources->root, path, now))
            return FALSE;
    tree_free(sources->tree);
    sources->tree = g_steal_pointer(&tree);
    return TRUE;
}
