#include "sandbox/rebuild.h"

#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/xattr.h>

#include "base/dir.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/syscall.h"

#define FILLER "filler"

enum {
    MAX_DEPTH = 256, /* each level holds a descriptor */
    MAX_ROUNDS = 8,  /* for entries that other processes add meanwhile */
    LOCK_PATIENCE_MS = 1000,
};

static gboolean rebuild(int parent, const char *name, guint depth);

static int open_directory(int parent, const char *name)
{
    return sys_openat2(parent, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC, 0,
                       RESOLVE_NO_SYMLINKS | RESOLVE_NO_XDEV | RESOLVE_BENEATH);
}

static char *make_sibling(int parent)
{
    g_autofree char *id = hash_random_id();
    g_autofree char *name = g_strconcat(".berth-", id, NULL);
    if (mkdirat(parent, name, S_IRWXU) < 0)
        return NULL;
    fchmodat(parent, name, S_IRWXU, AT_SYMLINK_NOFOLLOW); /* whatever the umask is */
    return g_steal_pointer(&name);
}

/* Nothing shows which layers a directory is in. So this tries a rename that cannot succeed, onto a
 * directory that is not empty, and returns its errno: overlayfs checks the layers first. */
static int try_rename(int parent, const char *name)
{
    g_autofree char *sibling = make_sibling(parent);
    if (!sibling)
        return errno;
    auto_fd int fd = open_directory(parent, sibling);
    gboolean moved =
        fd >= 0 && mkdirat(fd, FILLER, 0) == 0 && renameat(parent, name, parent, sibling) == 0;
    int cause = moved ? ENOTEMPTY : errno;
    if (moved) { /* another process has removed the filler */
        renameat2(parent, sibling, parent, name, RENAME_NOREPLACE);
    } else {
        unlinkat(fd, FILLER, AT_REMOVEDIR);
        unlinkat(parent, sibling, AT_REMOVEDIR);
    }
    return cause;
}

/* This is the slow part, and the one that needs space, so it comes before any entry moves. */
static gboolean copy_entries_up(int dir, guint depth)
{
    g_auto(GStrv) names = dir_list_at(dir, "");
    for (char **name = names; name && *name; name++) {
        struct statx st;
        if (statx(dir, *name, AT_SYMLINK_NOFOLLOW, STATX_TYPE | STATX_ATIME, &st) < 0)
            continue;
        if (st.stx_attributes & STATX_ATTR_MOUNT_ROOT)
            return FALSE;
        /* Setting any attribute copies a file up. Another process may be changing the mtime. */
        struct timespec times[] = {{.tv_sec = st.stx_atime.tv_sec, .tv_nsec = st.stx_atime.tv_nsec},
                                   {.tv_nsec = UTIME_OMIT}};
        if (S_ISDIR(st.stx_mode)
                ? !rebuild(dir, *name, depth + 1)
                : utimensat(dir, *name, times, AT_SYMLINK_NOFOLLOW) < 0 && errno != ENOENT)
            return FALSE;
    }
    return names != NULL;
}

static gboolean move_entry(int from, int to, const char *name)
{
    struct stat st;
    if (renameat2(from, name, to, name, RENAME_NOREPLACE) == 0)
        return TRUE;
    if (errno == ENOENT)
        return faccessat(from, name, F_OK, AT_SYMLINK_NOFOLLOW) < 0;
    /* A directory has to be writable to get another parent. */
    if (errno != EACCES || fstatat(from, name, &st, AT_SYMLINK_NOFOLLOW) < 0 ||
        !S_ISDIR(st.st_mode) || fchmodat(from, name, st.st_mode | S_IRWXU, AT_SYMLINK_NOFOLLOW) < 0)
        return FALSE;
    gboolean moved = renameat2(from, name, to, name, RENAME_NOREPLACE) == 0;
    fchmodat(moved ? to : from, name, st.st_mode, AT_SYMLINK_NOFOLLOW);
    return moved;
}

/* Moves all that can be moved. */
static gboolean move_entries(int from, int to)
{
    g_auto(GStrv) names = dir_list_at(from, "");
    gboolean done = names != NULL;
    for (char **name = names; name && *name; name++)
        done = move_entry(from, to, *name) && done;
    return done;
}

static void copy_attributes(int from, int to)
{
    gssize size = flistxattr(from, NULL, 0);
    g_autofree char *names = size > 0 ? g_malloc((gsize)size) : NULL;
    size = names ? flistxattr(from, names, (gsize)size) : 0;
    for (gssize at = 0; at < size; at += (gssize)strlen(names + at) + 1) {
        gssize length = fgetxattr(from, names + at, NULL, 0);
        g_autofree char *value = g_malloc((gsize)MAX(length, 1));
        if (length >= 0 && fgetxattr(from, names + at, value, (gsize)length) == length)
            fsetxattr(to, names + at, value, (gsize)length, 0);
    }
}

static void restore_status(int dir, const struct stat *st)
{
    futimens(dir, (struct timespec[]){st->st_atim, st->st_mtim});
    fchmod(dir, st->st_mode);
}

/* An overlapping run may be rebuilding the same directory. A command can hold this lock too, so the
 * wait is limited. FALSE if `name` is no longer `dir`. */
static gboolean claim(int parent, const char *name, int dir)
{
    for (int i = 0; i < LOCK_PATIENCE_MS && flock(dir, LOCK_EX | LOCK_NB) < 0; i++)
        g_usleep(G_TIME_SPAN_MILLISECOND);
    struct stat held, named;
    return fstat(dir, &held) == 0 && fstatat(parent, name, &named, AT_SYMLINK_NOFOLLOW) == 0 &&
           held.st_ino == named.st_ino && held.st_dev == named.st_dev;
}

static gboolean replace_with_sibling(int parent, const char *name, int dir, const struct stat *st)
{
    g_autofree char *sibling = make_sibling(parent);
    if (!sibling)
        return FALSE;
    auto_fd int fresh = open_directory(parent, sibling);
    if (fresh >= 0)
        copy_attributes(dir, fresh);
    for (int round = 0; fresh >= 0 && round < MAX_ROUNDS && move_entries(dir, fresh); round++) {
        if (renameat(parent, sibling, parent, name) == 0) {
            restore_status(fresh, st);
            return TRUE;
        }
        if (errno != ENOTEMPTY)
            break;
    }
    if (fresh >= 0)
        move_entries(fresh, dir);
    unlinkat(parent, sibling, AT_REMOVEDIR);
    return FALSE;
}

static gboolean rebuild(int parent, const char *name, guint depth)
{
    struct stat st;
    int refusal = try_rename(parent, name);
    if (refusal != EXDEV)
        return refusal == ENOTEMPTY || refusal == EEXIST || refusal == ENOENT;
    if (depth > MAX_DEPTH || fstatat(parent, name, &st, AT_SYMLINK_NOFOLLOW) < 0)
        return FALSE;
    gboolean closed = (st.st_mode & S_IRWXU) != S_IRWXU;
    if (closed && fchmodat(parent, name, st.st_mode | S_IRWXU, AT_SYMLINK_NOFOLLOW) < 0)
        return FALSE;
    auto_fd int dir = open_directory(parent, name);
    if (dir >= 0 && copy_entries_up(dir, depth) &&
        (!claim(parent, name, dir) || replace_with_sibling(parent, name, dir, &st)))
        return TRUE;
    if (dir >= 0)
        restore_status(dir, &st);
    else if (closed)
        fchmodat(parent, name, st.st_mode, AT_SYMLINK_NOFOLLOW);
    return FALSE;
}

gboolean rebuild_directory_at(int parent, const char *name)
{
    struct stat st;
    if (fstat(parent, &st) < 0)
        return FALSE;
    gboolean done = rebuild(parent, name, 0);
    file_set_mtime_at(parent, ".", time_from_timespec(st.st_mtim));
    return done;
}
