#include "workspace/host_dirs.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/dir.h"
#include "base/path.h"
#include "tree/known.h"

#define IGNORE_FILE ".gitignore"
#define IGNORE_ALL "# Written by berth: this is a build directory.\n*\n"

void host_dirs_ignore(int dir)
{
    auto_fd int fd = file_open_at(dir, IGNORE_FILE, O_WRONLY | O_CREAT | O_EXCL, 0666);
    if (fd >= 0)
        fd_write_all(fd, IGNORE_ALL, strlen(IGNORE_ALL));
}

static gboolean is_berths(int dir, const char *name)
{
    char text[sizeof IGNORE_ALL + 1] = "";
    auto_fd int fd =
        g_str_equal(name, IGNORE_FILE) ? file_open_regular_at(dir, name, &(struct stat){0}) : -1;
    return fd >= 0 && fd_read_all(fd, text, sizeof text - 1, 0) > 0 &&
           g_str_equal(text, IGNORE_ALL);
}

/* Whether berth has synced this name, or wrote it and was killed before it had noted that. */
static gboolean is_synced(const HostDirs *self, int dir, const Entry *parent, const char *name)
{
    g_autofree char *path = path_join(parent->path, name);
    const Entry *synced = tree_find(*self->sync->synced, path);
    const Entry *held = tree_find(self->sync->lister.stage->tree, path);
    struct stat st;
    return (synced && synced->role != ROLE_UNSEEN) || is_berths(dir, name) ||
           (held && fstatat(dir, name, &st, AT_SYMLINK_NOFOLLOW) == 0 &&
            time_from_timespec(st.st_mtim) == held->stat.mtime);
}

/* Whether the directory holds a build made without berth. A build directory counts if it has its
 * tool's marker, and a dependency directory if it has anything at all. */
static gboolean is_native(const HostDirs *self, int dir, const Entry *held)
{
    const GPtrArray *markers = self->sync->lister.scope->markers;
    for (guint i = 0; i < markers->len; i++)
        if (faccessat(dir, markers->pdata[i], F_OK, AT_SYMLINK_NOFOLLOW) == 0 &&
            !is_synced(self, dir, held, markers->pdata[i]))
            return TRUE;
    g_auto(GStrv) names = held->role == ROLE_INTERMEDIATE ? dir_list_at(dir, "") : NULL;
    gboolean has_own = FALSE;
    for (char **name = names; name && *name; name++) {
        if (is_berths(dir, *name))
            continue;
        if (is_synced(self, dir, held, *name))
            return FALSE;
        has_own = TRUE;
    }
    return has_own;
}

static int make(int root, const Entry *held)
{
    const char *name;
    struct stat owner;
    auto_fd int parent = file_open_parent_at(root, held->path, &name);
    gboolean is_new = parent >= 0 && mkdirat(parent, name, entry_mode(held)) == 0;
    auto_fd int fd = parent < 0 ? -1 : file_open_at(parent, name, O_RDONLY | O_DIRECTORY, 0);
    if (!is_new || fd < 0 || fstat(parent, &owner) < 0)
        return g_steal_fd(&fd);
    (void)fchmod(fd, entry_mode(held) | (owner.st_mode & S_ISGID));
    /* Only root can give a directory away. */
    if (geteuid() == 0 && fchown(fd, owner.st_uid, owner.st_gid) < 0)
        errno = 0;
    return g_steal_fd(&fd);
}

static HostDirState attach(HostDirs *self, const Entry *held)
{
    const Entry *synced = tree_find(*self->sync->synced, held->path);
    gboolean was_there = entry_is_directory(synced) && synced->stat.inode != 0 &&
                         synced->role != ROLE_UNSEEN && !entry_has(synced, FLAG_DETACHED);
    auto_fd int fd = was_there ? file_open_at(self->root, held->path, O_PATH | O_DIRECTORY, 0)
                               : make(self->root, held);
    Entry now = {.path = held->path, .kind = ENTRY_DIRECTORY, .role = held->role};
    if (fd < 0 || !known_read_directory_at(&now, fd, ""))
        return was_there && errno == ENOENT ? HOST_DIR_GONE : HOST_DIR_BLOCKED;
    if (was_there && known_is_reborn(synced, &now) &&
        !tree_has_sources(*self->sync->synced, synced))
        return HOST_DIR_GONE;
    if (entry_has(held, FLAG_BUILD_DIR) && is_native(self, fd, held))
        return HOST_DIR_NATIVE;

    now.flags = held->flags & (FLAG_BUILD_DIR | FLAG_UNIGNORED);
    if (entry_has(held, FLAG_UNIGNORED) && !(was_there && entry_has(synced, FLAG_UNIGNORED)))
        host_dirs_ignore(fd);
    if (was_there && synced->role != ROLE_LENT && (synced->flags & FLAGS_STORED) == now.flags)
        return HOST_DIR_READY;
    /* Make the next scan list this directory, and the next sync out see no change of mode. */
    now.stat.ctime = 0;
    now.mode = (guint16)entry_mode(was_there ? synced : held);
    now.role = now.role == ROLE_LENT || now.role == ROLE_MADE ? ROLE_RESULT : now.role;
    tree_add_copy(self->updates, &now);
    return HOST_DIR_READY;
}

HostDirState host_dirs_attach(HostDirs *self, const char *path, const char **culprit)
{
    const Entry *held = *path ? tree_find(self->sync->lister.stage->tree, path) : NULL;
    if (!held)
        return *path ? HOST_DIR_BLOCKED : HOST_DIR_READY;
    HostDirState state = GPOINTER_TO_UINT(g_hash_table_lookup(self->states, path));
    if (state == HOST_DIR_READY)
        return state;
    g_autofree char *parent = path_parent(path);
    HostDirState above = host_dirs_attach(self, parent, culprit);
    if (above != HOST_DIR_READY)
        return above;
    state = state ? state : attach(self, held);
    g_hash_table_insert(self->states, (char *)held->path, GUINT_TO_POINTER(state));
    *culprit = held->path;
    return state;
}

void host_dirs_remove(const HostDirs *self, Entry *synced)
{
    const char *name;
    auto_fd int parent = file_open_parent_at(self->root, synced->path, &name);
    auto_fd int fd = parent < 0 ? -1 : file_open_at(parent, name, O_PATH | O_DIRECTORY, 0);
    g_auto(GStrv) names = entry_has(synced, FLAG_UNIGNORED) ? dir_list_at(fd, "") : NULL;
    if (names && names[0] && !names[1] && is_berths(fd, names[0]))
        unlinkat(fd, names[0], 0);
    if (fd < 0 || unlinkat(parent, name, AT_REMOVEDIR) == 0)
        synced->kind = ENTRY_NONE;
    else
        *synced = (Entry){.path = synced->path,
                          .kind = ENTRY_DIRECTORY,
                          .role = ROLE_UNSEEN,
                          .mode = synced->mode};
}

void host_dirs_change_mode(const HostDirs *self, Entry *synced, const Entry *held)
{
    auto_fd int fd = file_open_at(self->root, synced->path, O_RDONLY | O_DIRECTORY, 0);
    struct stat st;
    if (fd >= 0 && fstat(fd, &st) == 0)
        (void)fchmod(fd, entry_mode(held) | (st.st_mode & 07000));
    synced->mode = (guint16)entry_mode(held);
}
