/* Temporary files, and the shared memory that libc keeps in /dev/shm. */
#include "shim/shim.h"

#include <semaphore.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "shim/text.h"

/* The pattern and its real path end alike, so what libc filled in is copied back from the end. */
static void copy_end(char *pattern, const char *real, int suffix)
{
    size_t size = strlen("XXXXXX") + (size_t)suffix;
    if (real != pattern && size <= strlen(pattern) && size <= strlen(real))
        memcpy(pattern + strlen(pattern) - size, real + strlen(real) - size, size);
}

#define WRAP_TEMPORARY(name, parameters, suffix, ...)                                              \
    DECLARE_NEXT(name);                                                                            \
    EXPORT int name parameters                                                                     \
    {                                                                                              \
        char *real = (char *)IN(pattern);                                                          \
        int fd = NEXT(name)(real, ##__VA_ARGS__);                                                  \
        copy_end(pattern, real, suffix);                                                           \
        return fd;                                                                                 \
    }                                                                                              \
    DECLARE_NEXT_END

WRAP_TEMPORARY(mkstemp, (char *pattern), 0);
WRAP_TEMPORARY(mkstemp64, (char *pattern), 0);
WRAP_TEMPORARY(mkostemp, (char *pattern, int flags), 0, flags);
WRAP_TEMPORARY(mkostemp64, (char *pattern, int flags), 0, flags);
WRAP_TEMPORARY(mkstemps, (char *pattern, int suffix), suffix, suffix);
WRAP_TEMPORARY(mkstemps64, (char *pattern, int suffix), suffix, suffix);
WRAP_TEMPORARY(mkostemps, (char *pattern, int suffix, int flags), suffix, suffix, flags);
WRAP_TEMPORARY(mkostemps64, (char *pattern, int suffix, int flags), suffix, suffix, flags);

DECLARE_NEXT(mkdtemp);
EXPORT char *mkdtemp(char *pattern)
{
    char *real = (char *)IN(pattern);
    bool made = NEXT(mkdtemp)(real);
    copy_end(pattern, real, 0);
    return made ? pattern : NULL;
}

DECLARE_NEXT(mktemp);
static char *name_temporary(char *pattern)
{
    char *real = (char *)IN(pattern);
    if (*NEXT(mktemp)(real))
        copy_end(pattern, real, 0);
    else
        *pattern = 0;
    return pattern;
}

EXPORT char *mktemp(char *pattern)
{
    return name_temporary(pattern);
}

DECLARE_NEXT(tempnam);
EXPORT char *tempnam(const char *dir, const char *prefix)
{
    char buffer[PATH_MAX], *real = NEXT(tempnam)(IN(dir), prefix);
    char *inside = real ? strdup(map_out(real, buffer)) : NULL;
    free(real);
    return inside;
}

EXPORT FILE *tmpfile64(void)
{
    char name[] = "/tmp/tmpfXXXXXX";
    int fd = mkstemp64(name);
    FILE *stream = fd < 0 || unlink(name) < 0 ? NULL : fdopen(fd, "w+b");
    if (fd >= 0 && !stream)
        close(fd);
    return stream;
}

EXPORT FILE *tmpfile(void)
{
    return tmpfile64();
}

static bool name_shared(char *path, const char *kind, const char *name)
{
    name += strspn(name, "/");
    errno = strlen(name) + strlen(kind) > NAME_MAX ? ENAMETOOLONG : EINVAL;
    if (!*name || strchr(name, '/') || errno == ENAMETOOLONG)
        return false;
    stpcpy(stpcpy(stpcpy(path, "/dev/shm/"), kind), name);
    return true;
}

#define SHARED_PATH_SIZE (sizeof "/dev/shm/" + NAME_MAX)

EXPORT int shm_open(const char *name, int flags, mode_t mode)
{
    char path[SHARED_PATH_SIZE];
    return name_shared(path, "", name) ? open(path, flags | O_CLOEXEC | O_NOFOLLOW, mode) : -1;
}

EXPORT int shm_unlink(const char *name)
{
    char path[SHARED_PATH_SIZE];
    return name_shared(path, "", name) ? unlink(path) : -1;
}

/* The semaphore's file gets its name only when it is complete. */
static int create_semaphore(const char *path, mode_t mode, unsigned value)
{
    char draft[] = "/dev/shm/new.XXXXXX";
    sem_t initial;
    int fd = sem_init(&initial, 1, value) < 0
                 ? -1
                 : open(name_temporary(draft), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (fd < 0)
        return -1;
    bool made = write(fd, &initial, sizeof initial) == sizeof initial && link(draft, path) == 0;
    int cause = errno;
    unlink(draft);
    if (!made)
        close(fd);
    errno = cause;
    return made ? fd : -1;
}

EXPORT sem_t *sem_open(const char *name, int flags, ...)
{
    char path[SHARED_PATH_SIZE];
    if (!name_shared(path, "sem.", name))
        return SEM_FAILED;
    int fd = -1;
    if (flags & O_CREAT) {
        va_list args;
        va_start(args, flags);
        mode_t mode = va_arg(args, mode_t);
        fd = create_semaphore(path, mode, va_arg(args, unsigned));
        va_end(args);
    }
    if (!(flags & O_CREAT) || (fd < 0 && errno == EEXIST && !(flags & O_EXCL)))
        fd = open(path, O_RDWR | O_CLOEXEC | O_NOFOLLOW);
    if (fd < 0)
        return SEM_FAILED;
    void *semaphore = mmap(NULL, sizeof(sem_t), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    close(fd);
    return semaphore == MAP_FAILED ? SEM_FAILED : semaphore;
}

EXPORT int sem_close(sem_t *semaphore)
{
    return munmap(semaphore, sizeof *semaphore);
}

EXPORT int sem_unlink(const char *name)
{
    char path[SHARED_PATH_SIZE];
    return name_shared(path, "sem.", name) ? unlink(path) : -1;
}
