#include "sandbox/relink.h"

#include <dirent.h>
#include <stdio.h>

#include "base/dir.h"
#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "sandbox/mappings.h"

/* A link of this name that exists already was left by a killed process. */
#define NEW_LINK ".berth-link"

/* Gives the link another target, or removes it for NULL. FALSE with errno. */
static gboolean replace(int dir, const char *name, const struct stat *link, const char *target)
{
    struct stat parent;
    if (fstat(dir, &parent) < 0)
        return FALSE;
    gboolean closed = !(parent.st_mode & S_IWUSR);
    return (!closed || fchmod(dir, parent.st_mode | S_IWUSR) == 0) &&
           (target ? symlinkat(target, dir, NEW_LINK) == 0 &&
                         file_set_mtime_at(dir, NEW_LINK, time_from_timespec(link->st_mtim)) &&
                         renameat(dir, NEW_LINK, dir, name) == 0
                   : unlinkat(dir, name, 0) == 0) &&
           file_set_mtime_at(dir, ".", time_from_timespec(parent.st_mtim)) &&
           (!closed || fchmod(dir, parent.st_mode) == 0);
}

/* Whether a call failed because the command of another run has removed or replaced the entry. */
static gboolean is_gone(void)
{
    return file_was_absent() || errno == EINVAL;
}

static char *translate(const Relink *relink, const char *target)
{
    g_autofree char *in_use = relink->running ? mappings_to_inside(relink->running, target) : NULL;
    if (in_use && !g_str_equal(in_use, target))
        return g_strdup(target);
    g_autofree char *known = relink->ended ? mappings_to_inside(relink->ended, target) : NULL;
    const char *inside = known ? known : target;
    char *real = relink->starting ? mappings_to_real(relink->starting, inside) : NULL;
    return real ? real : g_strdup(inside);
}

static gboolean relink_one(const Relink *relink, int dir, const char *name)
{
    g_autofree char *old = file_read_link_at(dir, name);
    struct stat link;
    if (!old || *old != '/' || fstatat(dir, name, &link, AT_SYMLINK_NOFOLLOW) < 0)
        return old && *old != '/';
    /* A link of berth's that is still there after the swaps are undone has been moved by the
     * command. */
    if (swaps_own(relink->swaps, &link, old))
        return relink->starting || replace(dir, name, &link, NULL);
    g_autofree char *target = translate(relink, old);
    return g_str_equal(target, old) || replace(dir, name, &link, target);
}

/* The types in a directory's entries spare a stat of every file. FALSE with errno. */
static gboolean relink_below(const Relink *relink, int parent, const char *name)
{
    dir_open_up_at(parent, name);
    int fd = file_open_at(parent, name, O_RDONLY | O_DIRECTORY, 0);
    DIR *stream = fd < 0 ? NULL : fdopendir(fd);
    if (!stream)
        return is_gone();
    g_autoptr(GPtrArray) links = strings_new();
    gboolean done = TRUE;
    for (const struct dirent *entry; done && (entry = readdir(stream));) {
        struct stat st = {.st_mode = (mode_t)DTTOIF(entry->d_type)};
        if (entry->d_type == DT_UNKNOWN)
            fstatat(fd, entry->d_name, &st, AT_SYMLINK_NOFOLLOW);
        if (S_ISLNK(st.st_mode) && g_str_equal(entry->d_name, NEW_LINK))
            done = replace(fd, NEW_LINK, &st, NULL);
        else if (S_ISLNK(st.st_mode))
            g_ptr_array_add(links, g_strdup(entry->d_name));
        else if (S_ISDIR(st.st_mode) && !g_str_equal(entry->d_name, ".") &&
                 !g_str_equal(entry->d_name, ".."))
            done = relink_below(relink, fd, entry->d_name);
    }
    for (guint i = 0; done && i < links->len; i++)
        done = relink_one(relink, fd, links->pdata[i]) || is_gone();
    int cause = errno;
    closedir(stream);
    errno = cause;
    return done;
}

gboolean relink_all(const Relink *relink, GError **error)
{
    for (guint i = 0; i < relink->lasting->len; i++)
        if (!relink_below(relink, AT_FDCWD, relink->lasting->pdata[i]))
            return error_errno(error, "cannot translate the symlinks in '%s'",
                               (char *)relink->lasting->pdata[i]);
    return TRUE;
}
