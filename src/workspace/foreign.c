#include "workspace/foreign.h"

#include "base/dir.h"
#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"

gboolean foreign_file(const struct stat *st)
{
    return st->st_uid != geteuid() || st->st_gid != getegid();
}

gboolean foreign_layers(const GPtrArray *layers)
{
    struct stat st;
    for (guint i = 0; i < layers->len; i++)
        if (lstat(layers->pdata[i], &st) == 0 && foreign_file(&st))
            return TRUE;
    return FALSE;
}

gboolean foreign_below(const char *dir, ForeignEffort effort)
{
    g_autoptr(GPtrArray) dirs = strings_new();
    g_ptr_array_add(dirs, g_strdup(dir));
    guint left = effort;
    for (guint i = 0; left > 0 && i < dirs->len; i++) {
        g_autoptr(GDir) listing = g_dir_open(dirs->pdata[i], 0, NULL);
        for (const char *name; listing && left > 0 && (name = g_dir_read_name(listing)); left--) {
            g_autofree char *path = path_join(dirs->pdata[i], name);
            struct stat st;
            if (lstat(path, &st) < 0)
                continue;
            if (foreign_file(&st))
                return TRUE;
            if (S_ISDIR(st.st_mode))
                g_ptr_array_add(dirs, g_steal_pointer(&path));
        }
    }
    return FALSE;
}

/* A directory is changed after its contents, so that the next run finishes what a killed one
 * began. */
static gboolean regroup(int parent, const char *name)
{
    auto_fd int dir = file_open_at(parent, name, O_PATH | O_DIRECTORY, 0);
    g_auto(GStrv) names = dir < 0 ? NULL : dir_list_at(dir, "");
    for (char **child = names; child && *child; child++)
        if (!regroup(dir, *child))
            return FALSE;
    return fchownat(parent, name, (uid_t)-1, getegid(), AT_SYMLINK_NOFOLLOW) == 0 ||
           errno == ENOENT;
}

gboolean foreign_regroup(const char *volume, GError **error)
{
    struct stat st;
    /* A filesystem that keeps no groups refuses, and holds no overlay either. */
    return lstat(volume, &st) < 0 || st.st_gid == getegid() || regroup(AT_FDCWD, volume) ||
           errno == EPERM || error_errno(error, "cannot change the group of '%s'", volume);
}
