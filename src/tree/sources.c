#include "tree/sources.h"

#include <string.h>

#include "base/error.h"
#include "base/path.h"
#include "base/text.h"

Sources *sources_new(void)
{
    Sources *sources = g_new0(Sources, 1);
    sources->tree = tree_new();
    sources->root = -1;
    sources->made =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_bytes_unref);
    sources->untracked = string_set_new();
    sources->absent = string_set_new();
    sources->stand_ins = strings_new();
    sources->object_dirs = strings_new();
    sources->head = g_strdup("");
    return sources;
}

void sources_free(Sources *sources)
{
    tree_free(sources->tree);
    fd_close(&sources->root);
    g_hash_table_unref(sources->made);
    g_hash_table_unref(sources->untracked);
    g_hash_table_unref(sources->absent);
    g_ptr_array_unref(sources->stand_ins);
    g_ptr_array_unref(sources->object_dirs);
    g_free(sources->head);
    g_free(sources->user);
    g_free(sources->branch);
    g_free(sources);
}

void sources_add_made(Sources *sources, const char *path, GBytes *content, const Hash *identity)
{
    Entry *entry = tree_add(sources->tree, path, ENTRY_FILE);
    entry->role = ROLE_MADE;
    entry->hash = identity ? *identity : hash_bytes(content);
    g_hash_table_insert(sources->made, g_strdup(path), content);
}

void sources_add_mount_points(Sources *sources, const Scope *scope, const char *root)
{
    for (guint i = 0; i < scope->covered->len; i++)
        tree_add(sources->tree, scope->covered->pdata[i], ENTRY_DIRECTORY)->role = ROLE_MADE;
    for (guint i = 0; i < scope->withheld->len; i++) {
        const char *path = scope->withheld->pdata[i];
        g_autofree char *host = path_join(root, path);
        struct stat st;
        if (file_stat_at(AT_FDCWD, host, &st) && S_ISDIR(st.st_mode))
            tree_add(sources->tree, path, ENTRY_DIRECTORY)->role = ROLE_MADE;
        else
            sources_add_made(sources, path, g_bytes_new_static("", 0), NULL);
    }
}

gboolean sources_add_followed(Sources *sources, const Scope *scope, GError **error)
{
    for (guint i = 0; i < scope->followed->len; i += 2) {
        const char *path = scope->followed->pdata[i], *host = scope->followed->pdata[i + 1];
        if (scope_is_hidden(scope, path))
            continue;
        struct stat st;
        auto_fd int fd = file_open_regular_at(AT_FDCWD, host, &st);
        g_autoptr(GBytes) content = fd < 0 ? NULL : fd_read_bytes(fd, st.st_size);
        Hash hash;
        if (!content || !entry_hash_fd(fd, &hash))
            return error_errno(error, "cannot read '%s' for the input '%s'", host, path);
        sources_add_made(sources, path, g_steal_pointer(&content), &hash);
        Entry *entry = tree_entry(sources->tree, tree_size(sources->tree) - 1);
        entry->kind = entry_kind_from_mode(st.st_mode);
        entry->role = ROLE_LENT;
        entry->mode = entry_mode_from(st.st_mode);
        entry->stat = file_stat_from(&st);
    }
    return TRUE;
}

static int create(const Entry *entry, int dir, const char *name)
{
    auto_fd int fd = file_open_at(dir, name, O_RDWR | O_CREAT | O_EXCL, 0600);
    return fd < 0 || fchmod(fd, entry_mode(entry)) < 0 ? -1 : g_steal_fd(&fd);
}

static gboolean write_made(GBytes *content, const Entry *entry, int dir, const char *name)
{
    auto_fd int fd = create(entry, dir, name);
    return fd >= 0 && fd_write_all(fd, g_bytes_get_data(content, NULL), g_bytes_get_size(content));
}

/* After a failed read: whether the entry is simply no longer there. */
static gboolean drop_if_gone(Entry *entry)
{
    if (!file_was_absent() && errno != EINVAL)
        return FALSE;
    entry->kind = ENTRY_NONE;
    return TRUE;
}

gboolean sources_tracks(const Sources *sources, const char *path)
{
    const Entry *entry = tree_find(sources->tree, path);
    return entry_is_file(entry) && entry->role == ROLE_SOURCE
               ? !g_hash_table_contains(sources->untracked, path)
               : g_hash_table_contains(sources->absent, path);
}

char *sources_read_link(const Sources *sources, const Entry *link)
{
    const char *name;
    auto_fd int parent = file_open_parent_at(sources->root, link->path, &name);
    return parent < 0 ? NULL : file_read_link_at(parent, name);
}

static gboolean copy_link(const Sources *sources, Entry *entry, const Relocation *inward, int dir,
                          const char *name)
{
    g_autofree char *target = sources_read_link(sources, entry);
    if (!target)
        return drop_if_gone(entry);
    entry->hash = hash_data(target, strlen(target));
    g_autofree char *relocated = inward ? relocate_link(target, inward) : NULL;
    return symlinkat(relocated ? relocated : target, dir, name) == 0;
}

static gboolean copy_file(int root, Entry *entry, const Relocation *inward, int dir,
                          const char *name)
{
    struct stat st;
    auto_fd int from = file_open_regular_at(root, entry->path, &st);
    if (from < 0)
        return drop_if_gone(entry);
    g_autoptr(GBytes) relocated = inward ? relocate_fd(entry->path, from, inward) : NULL;
    if (relocated)
        return write_made(relocated, entry, dir, name);
    auto_fd int to = create(entry, dir, name);
    if (to < 0 || !fd_copy(from, to) || fstat(from, &st) < 0)
        return FALSE;
    FileStat now = file_stat_from(&st);
    return file_stat_equal(&entry->stat, &now) || entry_hash_fd(to, &entry->hash);
}

gboolean sources_write_at(const Sources *sources, Entry *entry, const Relocation *inward, int dir,
                          const char *name, GError **error)
{
    GBytes *content = g_hash_table_lookup(sources->made, entry->path);
    inward = entry_has(entry, FLAG_RELOCATED) ? inward : NULL;
    gboolean done = content ? write_made(content, entry, dir, name)
                    : entry->kind == ENTRY_SYMLINK
                        ? copy_link(sources, entry, inward, dir, name)
                        : copy_file(sources->root, entry, inward, dir, name);
    return done || error_errno(error, "cannot copy '%s' into the workspace", entry->path);
}
