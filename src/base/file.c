#include "base/file.h"

#include <limits.h>
#include <linux/fs.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/sendfile.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/syscall.h"

enum {
    CLOCK_PATIENCE_SECONDS = 5,
    MIB = 1 << 20,
    COPY_CHUNK = 32 * MIB,
};

gboolean fd_write_all(int fd, const void *data, gsize size)
{
    for (gsize done = 0; done < size;) {
        gssize n = TEMP_FAILURE_RETRY(write(fd, (const char *)data + done, size - done));
        if (n < 0)
            return FALSE;
        done += (gsize)n;
    }
    return TRUE;
}

gssize fd_read_all(int fd, void *data, gsize size, gint64 offset)
{
    gsize done = 0;
    for (gssize n = 1; done < size && n > 0; done += (gsize)n)
        if ((n = TEMP_FAILURE_RETRY(
                 pread(fd, (char *)data + done, size - done, offset + (gint64)done))) < 0)
            return -1;
    return (gssize)done;
}

GBytes *fd_read_bytes(int fd, gint64 size)
{
    g_autofree char *data = g_try_malloc((gsize)size + 1);
    if (!data)
        return NULL;
    memory_prepare(data, (gsize)size);
    gssize done = fd_read_all(fd, data, (gsize)size, 0);
    if (done < 0)
        return NULL;
    data[done] = 0;
    return g_bytes_new_take(g_steal_pointer(&data), (gsize)done);
}

typedef struct {
    int from;
    int to;
    off_t size; /* of the source, when the copy began */
    gboolean by_sendfile;
    Observer *observer; /* NULL if no progress is shown */
    const char *work;
} Copy;

static void show_copy(const Copy *copy, off_t done)
{
    if (copy->observer)
        copy->observer->progress(copy->observer, copy->work, (guint)(done / MIB),
                                 (guint)(copy->size / MIB));
}

/* Copies up to `end` or the end of the file, to the present offset of `to`. */
static gboolean copy_range(Copy *copy, off_t offset, off_t end)
{
    while (offset < end) {
        gsize wanted = (gsize)MIN(end - offset, COPY_CHUNK);
        gssize n = copy->by_sendfile
                       ? sendfile(copy->to, copy->from, &offset, wanted)
                       : copy_file_range(copy->from, &offset, copy->to, NULL, wanted, 0);
        if (n < 0 && copy->by_sendfile && errno != EINTR)
            return FALSE;
        /* copy_file_range() refuses to cross filesystems, and an overlay counts as one. */
        copy->by_sendfile |= n < 0;
        /* A short copy that stops at the known size needs no further call to find the end. */
        if (n == 0 || (n > 0 && (gsize)n < wanted && offset == copy->size))
            break;
        if (offset / MIB < copy->size / MIB)
            show_copy(copy, offset);
    }
    return TRUE;
}

static gboolean copy_around_holes(Copy *copy)
{
    for (off_t end = 0; end < copy->size;) {
        off_t start = lseek(copy->from, end, SEEK_DATA);
        if (start < 0 && errno == ENXIO)
            break;
        if (start < 0)
            return end == 0 && copy_range(copy, 0, G_MAXINT64);
        end = lseek(copy->from, start, SEEK_HOLE);
        if (end < 0 || lseek(copy->to, start, SEEK_SET) < 0 || !copy_range(copy, start, end))
            return FALSE;
    }
    return ftruncate(copy->to, copy->size) == 0;
}

gboolean fd_copy_showing(int from, int to, Observer *observer, const char *work)
{
    struct stat st;
    if (ioctl(to, FICLONE, from) == 0)
        return TRUE;
    if (fstat(from, &st) < 0)
        return FALSE;
    Copy copy = {.from = from,
                 .to = to,
                 .size = st.st_size,
                 .observer = st.st_size > COPY_CHUNK ? observer : NULL,
                 .work = work};
    gboolean sparse = st.st_size - st.st_blocks * S_BLKSIZE >= st.st_blksize;
    off_t position = sparse ? lseek(from, 0, SEEK_CUR) : 0;
    gboolean done = sparse ? copy_around_holes(&copy) : copy_range(&copy, 0, G_MAXINT64);
    int cause = errno;
    if (sparse)
        lseek(from, position, SEEK_SET);
    show_copy(&copy, copy.size);
    errno = cause;
    return done;
}

gboolean fd_copy(int from, int to)
{
    return fd_copy_showing(from, to, NULL, NULL);
}

gint64 time_from_timespec(struct timespec time)
{
    /* A file can be dated past what 64 bits of nanoseconds hold. */
    const gint64 limit = G_MAXINT64 / NS_PER_SECOND - 1;
    return CLAMP(time.tv_sec, -limit, limit) * NS_PER_SECOND + time.tv_nsec;
}

gint64 time_now(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return time_from_timespec(now);
}

FileStat file_stat_from(const struct stat *st)
{
    return (FileStat){st->st_ino, st->st_size, time_from_timespec(st->st_mtim),
                      time_from_timespec(st->st_ctim)};
}

gboolean file_stat_equal(const FileStat *a, const FileStat *b)
{
    return a->ctime != 0 && a->ctime == b->ctime && a->inode == b->inode && a->size == b->size &&
           a->mtime == b->mtime;
}

gboolean file_stat_is_young(const FileStat *stat, gint64 now)
{
    gint64 tick = stat->ctime % (10 * NS_PER_MS) ? 20 * NS_PER_MS : 2 * NS_PER_SECOND;
    return stat->ctime > now - tick;
}

int file_open_at(int dir, const char *path, int flags, mode_t mode)
{
    return sys_openat2(dir, *path ? path : ".", flags | O_CLOEXEC | O_NOFOLLOW, mode,
                       RESOLVE_NO_SYMLINKS | (dir == AT_FDCWD ? 0 : RESOLVE_BENEATH));
}

int file_open_regular_at(int dir, const char *path, struct stat *st)
{
    auto_fd int fd = file_open_at(dir, path, O_RDONLY | O_NONBLOCK | O_NOCTTY, 0);
    if (fd < 0 || fstat(fd, st) < 0)
        return -1;
    if (!S_ISREG(st->st_mode)) {
        errno = EINVAL;
        return -1;
    }
    return g_steal_fd(&fd);
}

int file_open_parent_at(int dir, const char *path, const char **name)
{
    const char *slash = strrchr(path, '/');
    g_autofree char *parent = g_strndup(path, slash ? (gsize)(slash - path) : 0);
    *name = slash ? slash + 1 : *path ? path : ".";
    return file_open_at(dir, slash == path ? "/" : parent, O_PATH | O_DIRECTORY, 0);
}

gboolean file_stat_at(int dir, const char *path, struct stat *st)
{
    auto_fd int fd = file_open_at(dir, path, O_PATH, 0);
    return fd >= 0 && fstat(fd, st) == 0;
}

gboolean file_was_absent(void)
{
    return errno == ENOENT || errno == ENOTDIR || errno == ELOOP;
}

char *file_read_link_at(int dir, const char *name)
{
    char target[PATH_MAX];
    gssize size = readlinkat(dir, name, target, sizeof target);
    return size < 0 ? NULL : g_strndup(target, (gsize)size);
}

gboolean file_set_mtime_at(int dir, const char *name, gint64 mtime)
{
    gint64 fraction = (mtime % NS_PER_SECOND + NS_PER_SECOND) % NS_PER_SECOND;
    struct timespec times[2] = {{.tv_nsec = UTIME_OMIT},
                                {(mtime - fraction) / NS_PER_SECOND, fraction}};
    return utimensat(dir, name, times, AT_SYMLINK_NOFOLLOW) == 0;
}

gboolean file_pass_time(int fd, gint64 time, gint64 *now, GError **error)
{
    /* Files are dated by a clock that lags the system's, in steps of up to two seconds. */
    gint64 deadline = g_get_monotonic_time() + (gint64)CLOCK_PATIENCE_SECONDS * G_USEC_PER_SEC;
    for (guint tries = 0; g_get_monotonic_time() < deadline; tries++) {
        struct stat st;
        if (futimens(fd, NULL) < 0 || fstat(fd, &st) < 0)
            return error_errno(error, "cannot read the store's clock");
        *now = time_from_timespec(st.st_mtim);
        if (*now > time)
            return TRUE;
        if (tries > 0)
            g_usleep(500);
    }
    return error_set(error, "the clock of the store's filesystem is behind; try --cold");
}

gboolean file_copy_at(int from_dir, const char *from, int to_dir, const char *to)
{
    struct stat st;
    if (fstatat(from_dir, from, &st, AT_SYMLINK_NOFOLLOW) < 0)
        return FALSE;
    if (S_ISLNK(st.st_mode)) {
        g_autofree char *target = file_read_link_at(from_dir, from);
        if (!target || symlinkat(target, to_dir, to) < 0)
            return FALSE;
    } else {
        auto_fd int in = file_open_regular_at(from_dir, from, &st);
        auto_fd int out = in < 0 ? -1 : file_open_at(to_dir, to, O_WRONLY | O_CREAT | O_EXCL, 0600);
        if (out < 0)
            return FALSE;
        if (!fd_copy(in, out)) {
            int cause = errno;
            unlinkat(to_dir, to, 0);
            errno = cause;
            return FALSE;
        }
        /* Filesystems without modes refuse this, and then have none to get wrong. */
        (void)fchmod(out, st.st_mode & 0777);
    }
    return file_set_mtime_at(to_dir, to, time_from_timespec(st.st_mtim));
}

char *file_read_text(const char *path)
{
    char *text = NULL;
    return g_file_get_contents(path, &text, NULL, NULL) ? g_strstrip(text) : NULL;
}

gboolean file_replace(const char *path, const void *data, gsize size, GError **error)
{
    g_autofree char *temporary = g_strconcat(path, ".XXXXXX", NULL);
    auto_fd int fd = g_mkstemp_full(temporary, O_WRONLY | O_CLOEXEC, 0600);
    /* ext4 starts writing a file out when it is renamed over another, but not when exchanged. */
    gboolean done = fd >= 0 && fd_write_all(fd, data, size) &&
                    (renameat2(AT_FDCWD, temporary, AT_FDCWD, path, RENAME_EXCHANGE) == 0 ||
                     rename(temporary, path) == 0);
    if (!done)
        error_errno(error, "cannot write '%s'", path);
    unlink(temporary);
    return done;
}

gboolean file_create(const char *path, const char *text, mode_t mode, GError **error)
{
    auto_fd int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (fd < 0 && errno == EEXIST)
        return error_set(error, "'%s' exists already; edit it, or remove it first", path);
    if (fd >= 0 && fd_write_all(fd, text, strlen(text)))
        return TRUE;
    error_errno(error, "cannot write '%s'", path);
    if (fd >= 0)
        unlink(path);
    return FALSE;
}
