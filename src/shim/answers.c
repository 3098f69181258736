/* Calls that hand a path back. */
#include "shim/shim.h"

#include <dlfcn.h>
#include <libintl.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

char *__getcwd_chk(char *buffer, size_t size, size_t room);
char *__getwd_chk(char *buffer, size_t room);
char *__realpath_chk(const char *path, char *resolved, size_t room);
ssize_t __readlink_chk(const char *path, char *buffer, size_t size, size_t room);
ssize_t __readlinkat_chk(int dir, const char *path, char *buffer, size_t size, size_t room);
__attribute__((noreturn)) void __chk_fail(void);

static void check_room(size_t size, size_t room)
{
    if (size > room)
        __chk_fail();
}

DECLARE_NEXT(getcwd);
EXPORT char *getcwd(char *buffer, size_t size)
{
    char real[PATH_MAX];
    if ((buffer && size == 0) || !NEXT(getcwd)(real, sizeof real))
        return NEXT(getcwd)(buffer, size);
    const char *inside = map_out(real, real);
    size_t needed = strlen(inside) + 1;
    if (size > 0 && needed > size) {
        errno = ERANGE;
        return NULL;
    }
    buffer = buffer ? buffer : malloc(size ? size : needed);
    return buffer ? memcpy(buffer, inside, needed) : NULL;
}

EXPORT char *__getcwd_chk(char *buffer, size_t size, size_t room)
{
    check_room(size, room);
    return getcwd(buffer, size);
}

EXPORT char *getwd(char *buffer)
{
    return getcwd(buffer, PATH_MAX);
}

EXPORT char *__getwd_chk(char *buffer, size_t room)
{
    return getcwd(buffer, room);
}

EXPORT char *get_current_dir_name(void)
{
    const char *named = getenv("PWD");
    struct stat there, here;
    return named && stat(named, &there) == 0 && stat(".", &here) == 0 &&
                   there.st_dev == here.st_dev && there.st_ino == here.st_ino
               ? strdup(named)
               : getcwd(NULL, 0);
}

DECLARE_NEXT(realpath);
EXPORT char *realpath(const char *path, char *resolved)
{
    char real[PATH_MAX] = "";
    bool found = NEXT(realpath)(IN(path), real);
    const char *inside = map_out(real, real);
    /* After a failure, libc leaves the part that it could resolve. */
    if (resolved)
        memcpy(resolved, inside, strlen(inside) + 1);
    return !found ? NULL : resolved ? resolved : strdup(inside);
}

EXPORT char *__realpath_chk(const char *path, char *resolved, size_t room)
{
    check_room(PATH_MAX, room);
    return realpath(path, resolved);
}

EXPORT char *canonicalize_file_name(const char *path)
{
    return realpath(path, NULL);
}

/* This covers the links in /proc as well: cwd, exe and fd/N. */
DECLARE_NEXT(readlinkat);
EXPORT ssize_t readlinkat(int dir, const char *path, char *buffer, size_t size)
{
    char target[PATH_MAX];
    ssize_t length = NEXT(readlinkat)(dir, AT_END(dir, path), target, size ? sizeof target - 1 : 0);
    if (length < 0)
        return length;
    target[length] = 0;
    const char *inside = map_out(target, target);
    size = strnlen(inside, size);
    memcpy(buffer, inside, size);
    return (ssize_t)size;
}

EXPORT ssize_t readlink(const char *path, char *buffer, size_t size)
{
    return readlinkat(AT_FDCWD, path, buffer, size);
}

EXPORT ssize_t __readlink_chk(const char *path, char *buffer, size_t size, size_t room)
{
    check_room(size, room);
    return readlink(path, buffer, size);
}

EXPORT ssize_t __readlinkat_chk(int dir, const char *path, char *buffer, size_t size, size_t room)
{
    check_room(size, room);
    return readlinkat(dir, path, buffer, size);
}

/* Returns the path inside as a string that lasts as long as the process. Each path is stored
 * once. */
static const char *keep(const char *real)
{
    static char kept[16 * PATH_MAX];
    static size_t used;
    char buffer[PATH_MAX];
    const char *inside = real ? map_out(real, buffer) : NULL;
    if (inside == real)
        return real;
    size_t size = strlen(inside) + 1, end = __atomic_load_n(&used, __ATOMIC_ACQUIRE);
    const char *found = memmem(kept, end < sizeof kept ? end : sizeof kept, inside, size);
    if (found)
        return found;
    size_t start = __atomic_fetch_add(&used, size, __ATOMIC_ACQ_REL);
    return start + size <= sizeof kept ? memcpy(kept + start, inside, size) : real;
}

DECLARE_NEXT(dladdr);
EXPORT int dladdr(const void *address, Dl_info *info)
{
    int found = NEXT(dladdr)(address, info);
    if (found)
        info->dli_fname = keep(info->dli_fname);
    return found;
}

DECLARE_NEXT(dladdr1);
EXPORT int dladdr1(const void *address, Dl_info *info, void **extra, int flags)
{
    int found = NEXT(dladdr1)(address, info, extra, flags);
    if (found)
        info->dli_fname = keep(info->dli_fname);
    return found;
}

/* The message starts with the library's path. */
DECLARE_NEXT(dlerror);
EXPORT char *dlerror(void)
{
    char buffer[PATH_MAX], *message = NEXT(dlerror)();
    const char *inside = message ? map_out(message, buffer) : NULL;
    if (inside == message || strlen(inside) > strlen(message))
        return (char *)keep(message);
    return memcpy(message, inside, strlen(inside) + 1);
}

DECLARE_NEXT(bindtextdomain);
EXPORT char *bindtextdomain(const char *domain, const char *path)
{
    return (char *)keep(NEXT(bindtextdomain)(domain, path && *path == '/' ? IN(path) : path));
}

DECLARE_NEXT(getauxval);
EXPORT unsigned long getauxval(unsigned long type)
{
    unsigned long value = NEXT(getauxval)(type);
    return type == AT_EXECFN ? (unsigned long)keep((const char *)value) : value;
}
