#include "sandbox/relink.h"

#include <dirent.h>
#include <stdio.h>

#include "base/dir.h"
#include "base/error.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/text.h"

typedef struct {
    const Layout *layout;
    gboolean to_real;
} Relink;

/* Gives the link another target, or removes it for NULL. FALSE with errno. */
static gboolean replace(int dir, const char *name, const struct stat *link, const char *target)
{
    struct stat parent;
    g_autofree char *id = hash_random_id();
    if (fstat(dir, &parent) < 0)
        return FALSE;
    gboolean closed = !(parent.st_mode & S_IWUSR);
    return (!closed || fchmod(dir, parent.st_mode | S_IWUSR) == 0) &&
           (target ? symlinkat(target, dir, id) == 0 &&
                         file_set_mtime_at(dir, id, time_from_timespec(link->st_mtim)) &&
                         renameat(dir, id, dir, name) == 0
                   : unlinkat(dir, name, 0) == 0) &&
           file_set_mtime_at(dir, ".", time_from_timespec(parent.st_mtim)) &&
           (!closed || fchmod(dir, parent.st_mode) == 0);
}

static gboolean relink_one(const Relink *relink, int dir, const char *name)
{
    const Layout *layout = relink->layout;
    g_autofree char *old = file_read_link_at(dir, name);
    struct stat link;
    if (!old || *old != '/' || fstatat(dir, name, &link, AT_SYMLINK_NOFOLLOW) < 0)
        return old && *old != '/';
    /* One that is still there afterwards has been moved by the command. */
    if (swaps_own(layout->swaps, &link, old))
        return relink->to_real || replace(dir, name, &link, NULL);
    g_autofree char *target = (relink->to_real ? layout_to_real : layout_to_inside)(layout, old);
    return !target || g_str_equal(target, old) || replace(dir, name, &link, target);
}

/* The types in a directory's entries spare a stat of every file. FALSE with errno. */
static gboolean relink_below(const Relink *relink, int parent, const char *name)
{
    dir_open_up_at(parent, name);
    int fd = file_open_at(parent, name, O_RDONLY | O_DIRECTORY, 0);
    DIR *stream = fd < 0 ? NULL : fdopendir(fd);
    if (!stream)
        return errno == ENOENT;
    g_autoptr(GPtrArray) links = strings_new();
    gboolean done = TRUE;
    for (const struct dirent *entry; done && (entry = readdir(stream));) {
        struct stat st = {.st_mode = (mode_t)DTTOIF(entry->d_type)};
        if (entry->d_type == DT_UNKNOWN)
            fstatat(fd, entry->d_name, &st, AT_SYMLINK_NOFOLLOW);
        if (S_ISLNK(st.st_mode))
            g_ptr_array_add(links, g_strdup(entry->d_name));
        else if (S_ISDIR(st.st_mode) && !g_str_equal(entry->d_name, ".") &&
                 !g_str_equal(entry->d_name, ".."))
            done = relink_below(relink, fd, entry->d_name);
    }
    for (guint i = 0; done && i < links->len; i++)
        done = relink_one(relink, fd, links->pdata[i]);
    int cause = errno;
    closedir(stream);
    errno = cause;
    return done;
}

gboolean relink_all(const Layout *layout, gboolean to_real, GError **error)
{
    for (guint i = 0; i < layout->lasting->len; i++)
        if (!relink_below(&(Relink){layout, to_real}, AT_FDCWD, layout->lasting->pdata[i]))
            return error_errno(error, "cannot translate the symlinks in '%s'",
                               (char *)layout->lasting->pdata[i]);
    return TRUE;
}
