/* Calls that take paths, and hand none back. */
#include "shim/shim.h"

#include <mntent.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/inotify.h>
#include <sys/ipc.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/xattr.h>
#include <unistd.h>
#include <utime.h>

/* Only libc's own inline functions declare the fortified names, and only older headers declare the
 * other names here. */
int __open_2(const char *path, int flags);
int __open64_2(const char *path, int flags);
int __openat_2(int dir, const char *path, int flags);
int __openat64_2(int dir, const char *path, int flags);

#define OPENED(dir) (flags & O_NOFOLLOW ? AT_END(dir, path) : AT(dir, path))

#define WRAP_OPEN(name, parameters, arguments)                                                     \
    DECLARE_NEXT(name);                                                                            \
    EXPORT int name parameters                                                                     \
    {                                                                                              \
        va_list args;                                                                              \
        va_start(args, flags);                                                                     \
        mode_t mode =                                                                              \
            flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(args, mode_t) : 0;        \
        va_end(args);                                                                              \
        return NEXT(name) arguments;                                                               \
    }                                                                                              \
    DECLARE_NEXT_END

WRAP_OPEN(open, (const char *path, int flags, ...), (OPENED(AT_FDCWD), flags, mode));
WRAP_OPEN(open64, (const char *path, int flags, ...), (OPENED(AT_FDCWD), flags, mode));
WRAP_OPEN(openat, (int dir, const char *path, int flags, ...), (dir, OPENED(dir), flags, mode));
WRAP_OPEN(openat64, (int dir, const char *path, int flags, ...), (dir, OPENED(dir), flags, mode));
WRAP(int, __open_2, (const char *path, int flags), (OPENED(AT_FDCWD), flags));
WRAP(int, __open64_2, (const char *path, int flags), (OPENED(AT_FDCWD), flags));
WRAP(int, __openat_2, (int dir, const char *path, int flags), (dir, OPENED(dir), flags));
WRAP(int, __openat64_2, (int dir, const char *path, int flags), (dir, OPENED(dir), flags));
WRAP(int, creat, (const char *path, mode_t mode), (IN(path), mode));
WRAP(int, creat64, (const char *path, mode_t mode), (IN(path), mode));
WRAP(FILE *, fopen, (const char *path, const char *mode), (IN(path), mode));
WRAP(FILE *, fopen64, (const char *path, const char *mode), (IN(path), mode));
WRAP(FILE *, freopen, (const char *path, const char *mode, FILE *old), (IN(path), mode, old));
WRAP(FILE *, freopen64, (const char *path, const char *mode, FILE *old), (IN(path), mode, old));
WRAP(FILE *, setmntent, (const char *path, const char *mode), (IN(path), mode));
WRAP(int, truncate, (const char *path, off_t size), (IN(path), size));
WRAP(int, truncate64, (const char *path, off64_t size), (IN(path), size));

WRAP(int, stat, (const char *path, struct stat *st), (IN(path), st));
WRAP(int, stat64, (const char *path, struct stat64 *st), (IN(path), st));

/* Archivers take a link's size for the length of what readlink() gives. */
static size_t measure_link(int dir, const char *real, size_t size)
{
    char target[PATH_MAX];
    int saved = errno;
    long length = shim_syscall(SYS_readlinkat, dir, (long)real, (long)target, sizeof target - 1);
    errno = saved;
    if (length < 0 || (size_t)length != size)
        return size;
    target[length] = 0;
    return strlen(map_out(target, target));
}

#define WRAP_LINK_STATUS(name, parameters, arguments, dir, mode, size)                             \
    DECLARE_NEXT(name);                                                                            \
    EXPORT int name parameters                                                                     \
    {                                                                                              \
        path = AT_END(dir, path);                                                                  \
        int result = NEXT(name) arguments;                                                         \
        if (result == 0 && S_ISLNK(st->mode))                                                      \
            st->size = (__typeof__(st->size))measure_link(dir, path, (size_t)st->size);            \
        return result;                                                                             \
    }                                                                                              \
    DECLARE_NEXT_END

WRAP_LINK_STATUS(lstat, (const char *path, struct stat *st), (path, st), AT_FDCWD, st_mode,
                 st_size);
WRAP_LINK_STATUS(lstat64, (const char *path, struct stat64 *st), (path, st), AT_FDCWD, st_mode,
                 st_size);
WRAP_LINK_STATUS(fstatat, (int dir, const char *path, struct stat *st, int flags),
                 (dir, path, st, flags), dir, st_mode, st_size);
WRAP_LINK_STATUS(fstatat64, (int dir, const char *path, struct stat64 *st, int flags),
                 (dir, path, st, flags), dir, st_mode, st_size);
WRAP_LINK_STATUS(statx, (int dir, const char *path, int flags, unsigned mask, struct statx *st),
                 (dir, path, flags, mask, st), dir, stx_mode, stx_size);

WRAP(int, statfs, (const char *path, struct statfs *st), (IN(path), st));
WRAP(int, statfs64, (const char *path, struct statfs64 *st), (IN(path), st));
WRAP(int, statvfs, (const char *path, struct statvfs *st), (IN(path), st));
WRAP(int, statvfs64, (const char *path, struct statvfs64 *st), (IN(path), st));
WRAP(long, pathconf, (const char *path, int name), (IN(path), name));

/* Programs built before glibc 2.33 call these. dlsym() no longer finds libc's. */
#define WRAP_OLD(name, parameters, call)                                                           \
    EXPORT int name parameters;                                                                    \
    int name parameters                                                                            \
    {                                                                                              \
        (void)version;                                                                             \
        return call;                                                                               \
    }                                                                                              \
    DECLARE_NEXT_END

WRAP_OLD(__xstat, (int version, const char *path, struct stat *st), stat(path, st));
WRAP_OLD(__xstat64, (int version, const char *path, struct stat64 *st), stat64(path, st));
WRAP_OLD(__lxstat, (int version, const char *path, struct stat *st), lstat(path, st));
WRAP_OLD(__lxstat64, (int version, const char *path, struct stat64 *st), lstat64(path, st));
WRAP_OLD(__fxstatat, (int version, int dir, const char *path, struct stat *st, int flags),
         fstatat(dir, path, st, flags));
WRAP_OLD(__fxstatat64, (int version, int dir, const char *path, struct stat64 *st, int flags),
         fstatat64(dir, path, st, flags));
WRAP_OLD(__xmknod, (int version, const char *path, mode_t mode, const dev_t *device),
         mknod(path, mode, *device));
WRAP_OLD(__xmknodat, (int version, int dir, const char *path, mode_t mode, const dev_t *device),
         mknodat(dir, path, mode, *device));

WRAP(int, access, (const char *path, int mode), (IN(path), mode));
WRAP(int, eaccess, (const char *path, int mode), (IN(path), mode));
WRAP(int, euidaccess, (const char *path, int mode), (IN(path), mode));
WRAP(int, faccessat, (int dir, const char *path, int mode, int flags),
     (dir, AT(dir, path), mode, flags));

WRAP(int, chdir, (const char *path), (IN(path)));
WRAP(int, mkdir, (const char *path, mode_t mode), (IN(path), mode));
WRAP(int, mkdirat, (int dir, const char *path, mode_t mode), (dir, AT(dir, path), mode));
WRAP(int, rmdir, (const char *path), (IN(path)));
WRAP(int, mkfifo, (const char *path, mode_t mode), (IN(path), mode));
WRAP(int, mkfifoat, (int dir, const char *path, mode_t mode), (dir, AT(dir, path), mode));
WRAP(int, mknod, (const char *path, mode_t mode, dev_t device), (IN(path), mode, device));
WRAP(int, mknodat, (int dir, const char *path, mode_t mode, dev_t device),
     (dir, AT(dir, path), mode, device));

/* The kernel has to follow a link, so for the length of the run it holds the real target. */
#define TARGET(path) (*(path) == '/' ? IN(path) : (path))

WRAP(int, symlink, (const char *target, const char *path), (TARGET(target), IN(path)));
WRAP(int, symlinkat, (const char *target, int dir, const char *path),
     (TARGET(target), dir, AT(dir, path)));
WRAP(int, link, (const char *from, const char *to), (IN(from), IN(to)));
WRAP(int, linkat, (int from_dir, const char *from, int to_dir, const char *to, int flags),
     (from_dir, AT(from_dir, from), to_dir, AT(to_dir, to), flags));
WRAP(int, unlink, (const char *path), (IN(path)));
WRAP(int, unlinkat, (int dir, const char *path, int flags), (dir, AT(dir, path), flags));
WRAP(int, remove, (const char *path), (IN(path)));
WRAP(int, rename, (const char *from, const char *to), (IN(from), IN(to)));
WRAP(int, renameat, (int from_dir, const char *from, int to_dir, const char *to),
     (from_dir, AT(from_dir, from), to_dir, AT(to_dir, to)));
WRAP(int, renameat2, (int from_dir, const char *from, int to_dir, const char *to, unsigned flags),
     (from_dir, AT(from_dir, from), to_dir, AT(to_dir, to), flags));

WRAP(int, chmod, (const char *path, mode_t mode), (IN(path), mode));
WRAP(int, lchmod, (const char *path, mode_t mode), (IN(path), mode));
WRAP(int, fchmodat, (int dir, const char *path, mode_t mode, int flags),
     (dir, AT(dir, path), mode, flags));
WRAP(int, chown, (const char *path, uid_t user, gid_t group), (IN(path), user, group));
WRAP(int, lchown, (const char *path, uid_t user, gid_t group), (IN(path), user, group));
WRAP(int, fchownat, (int dir, const char *path, uid_t user, gid_t group, int flags),
     (dir, AT(dir, path), user, group, flags));

WRAP(int, utime, (const char *path, const struct utimbuf *times), (IN(path), times));
WRAP(int, utimes, (const char *path, const struct timeval times[2]), (IN(path), times));
WRAP(int, lutimes, (const char *path, const struct timeval times[2]), (IN(path), times));
WRAP(int, futimesat, (int dir, const char *path, const struct timeval times[2]),
     (dir, AT(dir, path), times));
WRAP(int, utimensat, (int dir, const char *path, const struct timespec times[2], int flags),
     (dir, AT(dir, path), times, flags));

WRAP(int, setxattr, (const char *path, const char *name, const void *value, size_t size, int flags),
     (IN(path), name, value, size, flags));
WRAP(int, lsetxattr,
     (const char *path, const char *name, const void *value, size_t size, int flags),
     (IN(path), name, value, size, flags));
WRAP(ssize_t, getxattr, (const char *path, const char *name, void *value, size_t size),
     (IN(path), name, value, size));
WRAP(ssize_t, lgetxattr, (const char *path, const char *name, void *value, size_t size),
     (IN(path), name, value, size));
WRAP(ssize_t, listxattr, (const char *path, char *list, size_t size), (IN(path), list, size));
WRAP(ssize_t, llistxattr, (const char *path, char *list, size_t size), (IN(path), list, size));
WRAP(int, removexattr, (const char *path, const char *name), (IN(path), name));
WRAP(int, lremovexattr, (const char *path, const char *name), (IN(path), name));

WRAP(int, inotify_add_watch, (int fd, const char *path, uint32_t mask), (fd, IN(path), mask));
WRAP(int, name_to_handle_at,
     (int dir, const char *path, struct file_handle *handle, int *mount, int flags),
     (dir, AT(dir, path), handle, mount, flags));
WRAP(key_t, ftok, (const char *path, int id), (IN(path), id));
