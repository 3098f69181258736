/* Calls that list one directory. A mapping may be a symlink on disk, and a listing has to say of it
 * what lstat() does. */
#include "shim/shim.h"

#include <dirent.h>
#include <glob.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#pragma GCC diagnostic ignored "-Wdeprecated-declarations" /* programs still call readdir_r() */

WRAP(DIR *, opendir, (const char *path), (IN(path)));

static void correct_type(int dir, const char *name, unsigned char *type)
{
    if (*type != DT_LNK || !map_may_be_link(name))
        return;
    int saved = errno;
    struct stat64 st;
    if (fstatat64(dir, name, &st, AT_SYMLINK_NOFOLLOW) == 0)
        *type = (unsigned char)IFTODT(st.st_mode);
    errno = saved;
}

#define WRAP_READ(name, Entry)                                                                     \
    DECLARE_NEXT(name);                                                                            \
    EXPORT struct Entry *name(DIR *dir)                                                            \
    {                                                                                              \
        struct Entry *entry = NEXT(name)(dir);                                                     \
        if (entry)                                                                                 \
            correct_type(dirfd(dir), entry->d_name, &entry->d_type);                               \
        return entry;                                                                              \
    }                                                                                              \
    DECLARE_NEXT(name##_r);                                                                        \
    EXPORT int name##_r(DIR *dir, struct Entry *entry, struct Entry **found)                       \
    {                                                                                              \
        int result = NEXT(name##_r)(dir, entry, found);                                            \
        if (result == 0 && *found)                                                                 \
            correct_type(dirfd(dir), entry->d_name, &entry->d_type);                               \
        return result;                                                                             \
    }                                                                                              \
    DECLARE_NEXT_END

WRAP_READ(readdir, dirent);
WRAP_READ(readdir64, dirent64);

#define WRAP_BATCH(name, Entry, parameters, arguments)                                             \
    DECLARE_NEXT(name);                                                                            \
    EXPORT ssize_t name parameters                                                                 \
    {                                                                                              \
        ssize_t filled = NEXT(name) arguments;                                                     \
        for (ssize_t at = 0; at < filled;) {                                                       \
            struct Entry *entry = (void *)((char *)buffer + at);                                   \
            correct_type(dir, entry->d_name, &entry->d_type);                                      \
            at += entry->d_reclen;                                                                 \
        }                                                                                          \
        return filled;                                                                             \
    }                                                                                              \
    DECLARE_NEXT_END

WRAP_BATCH(getdents64, dirent64, (int dir, void *buffer, size_t size), (dir, buffer, size));
WRAP_BATCH(getdirentries, dirent, (int dir, char *buffer, size_t size, off_t *base),
           (dir, buffer, size, base));
WRAP_BATCH(getdirentries64, dirent64, (int dir, char *buffer, size_t size, off64_t *base),
           (dir, buffer, size, base));

/* libc shows each entry to the filter before it copies it, so the type is corrected there. The
 * filter has no argument of its own, and may start another scan. */
typedef struct {
    int dir;
    const char *real;
    int (*keep)(const void *);
} Scan;

static __thread const Scan *current;

static int keep_corrected(const void *entry, const char *name, unsigned char *type)
{
    const Scan *scan = current;
    if (*type == DT_LNK && map_may_be_link(name)) {
        int dir = (int)shim_syscall(SYS_openat, scan->dir, (long)scan->real, O_PATH | O_CLOEXEC, 0);
        correct_type(dir, name, type);
        shim_syscall(SYS_close, dir, 0, 0, 0);
    }
    return !scan->keep || scan->keep(entry);
}

#define WRAP_SCAN(name, at_name, Entry)                                                            \
    static int keep_##Entry(const struct Entry *entry)                                             \
    {                                                                                              \
        return keep_corrected(entry, entry->d_name, (unsigned char *)&entry->d_type);              \
    }                                                                                              \
    DECLARE_NEXT(at_name);                                                                         \
    EXPORT int at_name(int dir, const char *path, struct Entry ***list,                            \
                       int (*keep)(const struct Entry *),                                          \
                       int (*compare)(const struct Entry **, const struct Entry **))               \
    {                                                                                              \
        const Scan *outer = current;                                                               \
        Scan scan = {.dir = dir, .real = AT(dir, path), .keep = (void *)keep};                     \
        current = &scan;                                                                           \
        int count = NEXT(at_name)(dir, scan.real, list, keep_##Entry, compare);                    \
        current = outer;                                                                           \
        return count;                                                                              \
    }                                                                                              \
    EXPORT int name(const char *path, struct Entry ***list, int (*keep)(const struct Entry *),     \
                    int (*compare)(const struct Entry **, const struct Entry **))                  \
    {                                                                                              \
        return at_name(AT_FDCWD, path, list, keep, compare);                                       \
    }                                                                                              \
    DECLARE_NEXT_END

WRAP_SCAN(scandir, scandirat, dirent);
WRAP_SCAN(scandir64, scandirat64, dirent64);

/* glob() builds its answers from the pattern, so it only needs the wrappers to read directories
 * with. */
#define WRAP_GLOB(name, suffix)                                                                    \
    DECLARE_NEXT(name);                                                                            \
    EXPORT int name(const char *pattern, int flags, int (*complain)(const char *, int),            \
                    name##_t *found)                                                               \
    {                                                                                              \
        if (!(flags & GLOB_ALTDIRFUNC)) {                                                          \
            found->gl_opendir = (void *)opendir;                                                   \
            found->gl_readdir = (void *)readdir##suffix;                                           \
            found->gl_closedir = (void *)closedir;                                                 \
            found->gl_stat = stat##suffix;                                                         \
            found->gl_lstat = lstat##suffix;                                                       \
        }                                                                                          \
        return NEXT(name)(pattern, flags | GLOB_ALTDIRFUNC, complain, found);                      \
    }                                                                                              \
    DECLARE_NEXT_END

WRAP_GLOB(glob, );
WRAP_GLOB(glob64, 64);
