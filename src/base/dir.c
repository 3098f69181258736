#include "base/dir.h"

#include <dirent.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/file.h"
#include "base/syscall.h"
#include "base/text.h"

enum {
    MAX_DEPTH = 32
};

GStrv dir_list_at(int dir, const char *path)
{
    auto_fd int fd = file_open_at(dir, path, O_RDONLY | O_DIRECTORY, 0);
    DIR *stream = fd < 0 ? NULL : fdopendir(fd);
    if (!stream)
        return NULL;
    g_steal_fd(&fd);

    g_autoptr(GPtrArray) names = strings_new();
    const struct dirent *entry;
    while (errno = 0, (entry = readdir(stream)))
        if (!g_str_equal(entry->d_name, ".") && !g_str_equal(entry->d_name, ".."))
            g_ptr_array_add(names, g_strdup(entry->d_name));
    int cause = errno;
    closedir(stream);
    errno = cause;
    if (cause)
        return NULL;
    strings_sort(names);
    g_ptr_array_add(names, NULL);
    return (GStrv)g_ptr_array_steal(names, NULL);
}

int dir_make_at(int dir, const char *path, mode_t mode)
{
    int fd = file_open_at(dir, path, O_PATH | O_DIRECTORY, 0);
    if (fd >= 0 || errno != ENOENT || !*path)
        return fd;

    const char *name;
    auto_fd int parent = dir_make_parent_at(dir, path, mode, &name);
    if (parent < 0 || (mkdirat(parent, name, mode) < 0 && errno != EEXIST))
        return -1;
    return file_open_at(parent, name, O_PATH | O_DIRECTORY, 0);
}

int dir_make_parent_at(int dir, const char *path, mode_t mode, const char **name)
{
    int fd = file_open_parent_at(dir, path, name);
    if (fd >= 0 || errno != ENOENT || *name <= path + 1)
        return fd;
    g_autofree char *parent = g_strndup(path, (gsize)(*name - path - 1));
    return dir_make_at(dir, parent, mode);
}

/* `top` is the directory that is being removed, and `depth` levels lie between it and `dir`. */
static gboolean remove_below(int top, guint depth, int dir, const char *name)
{
    if (unlinkat(dir, name, 0) == 0 || errno == ENOENT)
        return TRUE;
    if (errno != EISDIR)
        return FALSE;
    if (unlinkat(dir, name, AT_REMOVEDIR) == 0 || errno == ENOENT)
        return TRUE;
    if (errno != ENOTEMPTY && errno != EEXIST)
        return FALSE; /* EBUSY for a mount point */

    auto_fd int fd = sys_openat2(dir, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC, 0,
                                 dir == AT_FDCWD ? 0 : RESOLVE_NO_XDEV);
    struct stat st;
    if (fd < 0 || fstat(fd, &st) < 0)
        return errno == ENOENT;
    if ((st.st_mode & S_IRWXU) != S_IRWXU)
        (void)fchmodat(dir, name, S_IRWXU, AT_SYMLINK_NOFOLLOW);
    /* Each level holds a descriptor, so deeper directories are moved up and removed in a later
     * pass. */
    if (depth > MAX_DEPTH) {
        g_autofree char *unique = g_strdup_printf(".deep-%llu", (unsigned long long)st.st_ino);
        return renameat(dir, name, top, unique) == 0;
    }
    do {
        g_auto(GStrv) names = dir_list_at(fd, "");
        if (!names)
            return errno == ENOENT;
        for (char **child = names; *child; child++)
            if (!remove_below(depth ? top : fd, depth + 1, fd, *child))
                return FALSE;
        if (unlinkat(dir, name, AT_REMOVEDIR) == 0 || errno == ENOENT)
            return TRUE;
    } while (depth == 0 && errno == ENOTEMPTY);
    return FALSE;
}

gboolean dir_remove_at(int dir, const char *name)
{
    return remove_below(-1, 0, dir, name);
}

void dir_open_up_at(int dir, const char *name)
{
    struct stat st;
    if (fstatat(dir, name, &st, AT_SYMLINK_NOFOLLOW) < 0)
        return;
    mode_t needed = S_ISDIR(st.st_mode) ? S_IRUSR | S_IXUSR : S_ISREG(st.st_mode) ? S_IRUSR : 0;
    if ((st.st_mode & needed) != needed && faccessat(dir, name, (int)(needed >> 6), AT_EACCESS) < 0)
        fchmodat(dir, name, st.st_mode | needed, 0);
}

gboolean dir_ensure(const char *path, GError **error)
{
    return g_mkdir_with_parents(path, 0700) == 0 || error_errno(error, "cannot create '%s'", path);
}
