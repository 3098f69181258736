#include "sandbox/relink.h"

#include <dirent.h>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"

typedef struct {
    const Layout *layout;
    gboolean to_real;
} Relink;

static char *find_target(const Relink *relink, const char *old)
{
    if (*old != '/')
        return NULL;
    /* A link of the layout's own has a real target already. */
    g_autofree char *inside = layout_to_inside(relink->layout, old);
    if (relink->to_real && inside && !g_str_equal(inside, old))
        return NULL;
    return relink->to_real ? layout_to_real(relink->layout, old) : g_steal_pointer(&inside);
}

static gboolean relink_one(const Relink *relink, int dir, const char *name)
{
    g_autofree char *old = file_read_link_at(dir, name);
    g_autofree char *target = old ? find_target(relink, old) : NULL;
    struct stat link, parent;
    if (!target || g_str_equal(target, old))
        return old != NULL;
    if (fstatat(dir, name, &link, AT_SYMLINK_NOFOLLOW) < 0 || fstat(dir, &parent) < 0)
        return FALSE;
    gboolean closed = !(parent.st_mode & S_IWUSR);
    return (!closed || fchmod(dir, parent.st_mode | S_IWUSR) == 0) && unlinkat(dir, name, 0) == 0 &&
           symlinkat(target, dir, name) == 0 &&
           file_set_mtime_at(dir, name, time_from_timespec(link.st_mtim)) &&
           file_set_mtime_at(dir, ".", time_from_timespec(parent.st_mtim)) &&
           (!closed || fchmod(dir, parent.st_mode) == 0);
}

/* The types in a directory's entries spare a stat of every file. FALSE with errno. */
static gboolean relink_below(const Relink *relink, int parent, const char *name)
{
    int fd = file_open_at(parent, name, O_RDONLY | O_DIRECTORY, 0);
    DIR *stream = fd < 0 ? NULL : fdopendir(fd);
    if (!stream)
        return errno == EACCES || errno == ENOENT;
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
