#include "check/exact.h"

#include "base/dir.h"
#include "base/error.h"
#include "base/path.h"
#include "base/text.h"
#include "tree/blobs.h"

static gboolean write_made(GBytes *content, int parent, const char *name)
{
    auto_fd int fd = file_open_at(parent, name, O_WRONLY | O_CREAT | O_EXCL, 0600);
    return fd >= 0 && fchmod(fd, 0644) == 0 &&
           fd_write_all(fd, g_bytes_get_data(content, NULL), g_bytes_get_size(content)) &&
           file_set_mtime_at(parent, name, EXACT_MTIME);
}

static gboolean make_directory(int parent, const char *name)
{
    struct stat st;
    gboolean present = fstatat(parent, name, &st, AT_SYMLINK_NOFOLLOW) == 0;
    return ((present && S_ISDIR(st.st_mode)) ||
            ((!present || dir_remove_at(parent, name)) && mkdirat(parent, name, 0755) == 0)) &&
           fchmodat(parent, name, 0755, 0) == 0;
}

/* Applies one change. A blob is not written yet: its entry is added to `blobs`. */
static gboolean apply(const Origin *origin, const Change *change, int workspace, GPtrArray *blobs)
{
    const char *name;
    Entry *after = (Entry *)change->after;
    auto_fd int parent = file_open_parent_at(workspace, change_path(change), &name);
    if (parent < 0)
        return !after && file_was_absent();
    if (after && after->kind == ENTRY_DIRECTORY)
        return make_directory(parent, name);
    if (!dir_remove_at(parent, name))
        return FALSE;
    GBytes *content = after && origin->made ? g_hash_table_lookup(origin->made, after->path) : NULL;
    if (after && !content)
        g_ptr_array_add(blobs, after);
    return !content || write_made(content, parent, name);
}

static gboolean date_directories(GHashTable *dirs, const Tree *tree, int workspace, GError **error)
{
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, dirs);
    for (gpointer path; g_hash_table_iter_next(&iter, &path, NULL);) {
        const Entry *entry = tree_find(tree, path);
        const char *name;
        auto_fd int parent = file_open_parent_at(workspace, path, &name);
        if (entry && entry->kind == ENTRY_DIRECTORY &&
            !file_set_mtime_at(parent, name, EXACT_MTIME))
            return error_errno(error, "cannot date the commit's '%s'", (char *)path);
    }
    return TRUE;
}

gboolean exact_lay_out(const Origin *origin, const Tree *before, Tree *after, int workspace,
                       GError **error)
{
    for (guint i = 0; i < tree_size(before); i++) {
        const Entry *old = tree_entry(before, i);
        Entry *same = entry_has(old, FLAG_POINTER) ? tree_find(after, old->path) : NULL;
        if (same && entry_same_content(old, same))
            same->flags |= FLAG_POINTER;
    }
    g_autoptr(GArray) changes = tree_diff(before, after);
    g_autoptr(GPtrArray) blobs = g_ptr_array_new();
    g_autoptr(GHashTable) dirs = string_set_new();
    g_hash_table_add(dirs, g_strdup(""));
    for (guint i = 0; i < changes->len; i++) {
        const Change *change = &g_array_index(changes, Change, i);
        if (*change_path(change) && !apply(origin, change, workspace, blobs))
            return error_errno(error, "cannot write the commit's '%s'", change_path(change));
        g_hash_table_add(dirs, path_parent(change_path(change)));
        if (change->after && change->after->kind == ENTRY_DIRECTORY)
            g_hash_table_add(dirs, g_strdup(change->after->path));
    }
    return blobs_write(origin->objects, blobs, workspace, EXACT_MTIME, origin->observer, error) &&
           date_directories(dirs, after, workspace, error);
}
