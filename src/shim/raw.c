/* syscall(), through which libuv, Rust and others reach calls that are newer than their libc. */
#include "shim/shim.h"

#include <dirent.h>
#include <linux/openat2.h>
#include <stdarg.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    ARGUMENTS = 6,
    /* The same on every architecture, and missing from older headers. */
    CALL_FCHMODAT2 = 452,
    CALL_SETXATTRAT = 463,
    CALL_REMOVEXATTRAT = 466,
};

DECLARE_NEXT(syscall);

long shim_syscall(long number, long a, long b, long c, long d)
{
    return NEXT(syscall)(number, a, b, c, d);
}

/* A letter for each argument: 'p' a path, 'a' one that starts at the descriptor before it, 't' the
 * target of a link. */
static const struct {
    long number;
    const char *arguments;
} CALLS[] = {
    {SYS_openat, ".a"},      {SYS_openat2, ".a"},     {SYS_faccessat, ".a"},
    {SYS_faccessat2, ".a"},  {SYS_mkdirat, ".a"},     {SYS_mknodat, ".a"},
    {SYS_unlinkat, ".a"},    {SYS_fchmodat, ".a"},    {CALL_FCHMODAT2, ".a"},
    {SYS_fchownat, ".a"},    {SYS_utimensat, ".a"},   {SYS_name_to_handle_at, ".a"},
    {SYS_renameat2, ".a.a"}, {SYS_linkat, ".a.a"},    {SYS_symlinkat, "t.a"},
    {SYS_chdir, "p"},        {SYS_truncate, "p"},     {SYS_statfs, "p"},
    {SYS_setxattr, "p"},     {SYS_lsetxattr, "p"},    {SYS_getxattr, "p"},
    {SYS_lgetxattr, "p"},    {SYS_listxattr, "p"},    {SYS_llistxattr, "p"},
    {SYS_removexattr, "p"},  {SYS_lremovexattr, "p"}, {SYS_inotify_add_watch, ".p"},
#ifdef SYS_newfstatat
    {SYS_newfstatat, ".a"},
#endif
#ifdef SYS_renameat
    {SYS_renameat, ".a.a"},
#endif
#ifdef SYS_open
    {SYS_open, "p"},         {SYS_creat, "p"},        {SYS_stat, "p"},
    {SYS_lstat, "p"},        {SYS_access, "p"},       {SYS_mkdir, "p"},
    {SYS_rmdir, "p"},        {SYS_mknod, "p"},        {SYS_unlink, "p"},
    {SYS_chmod, "p"},        {SYS_chown, "p"},        {SYS_lchown, "p"},
    {SYS_utimes, "p"},       {SYS_futimesat, ".a"},   {SYS_rename, "pp"},
    {SYS_link, "pp"},        {SYS_symlink, "tp"},
#endif
#ifdef SYS_utime
    {SYS_utime, "p"},
#endif
};

static const char *describe(long number)
{
    for (size_t i = 0; i < sizeof CALLS / sizeof *CALLS; i++)
        if (CALLS[i].number == number)
            return CALLS[i].arguments;
    return number >= CALL_SETXATTRAT && number <= CALL_REMOVEXATTRAT ? ".a" : "";
}

/* Calls that need more than their arguments mapped go through their wrappers. */
static bool call_wrapper(long number, const long *a, long *result)
{
    if (number == SYS_getcwd && a[0])
        *result = getcwd((char *)a[0], (size_t)a[1]) ? (long)strlen((char *)a[0]) + 1 : -1;
    else if (number == SYS_readlinkat)
        *result = readlinkat((int)a[0], (char *)a[1], (char *)a[2], (size_t)a[3]);
    else if (number == SYS_getdents64)
        *result = getdents64((int)a[0], (void *)a[1], (unsigned)a[2]);
    else if (number == SYS_statx)
        *result = statx((int)a[0], (char *)a[1], (int)a[2], (unsigned)a[3], (struct statx *)a[4]);
#ifdef SYS_readlink
    else if (number == SYS_readlink)
        *result = readlink((char *)a[0], (char *)a[1], (size_t)a[2]);
#endif
    else if (number == SYS_execve)
        *result = execve((char *)a[0], (char **)a[1], (char **)a[2]);
    else if (number == SYS_execveat && a[1])
        *result = execveat((int)a[0], (char *)a[1], (char **)a[2], (char **)a[3], (int)a[4]);
    else if (number == SYS_bind || number == SYS_connect)
        *result = (number == SYS_bind ? bind : connect)((int)a[0], (struct sockaddr *)a[1],
                                                        (socklen_t)a[2]);
    else
        return false;
    return true;
}

/* Such a path is resolved within the descriptor, whatever it starts with. */
static bool is_confined(long number, const long *a)
{
    return number == SYS_openat2 && a[2] &&
           ((const struct open_how *)a[2])->resolve & (RESOLVE_IN_ROOT | RESOLVE_BENEATH);
}

EXPORT long syscall(long number, ...)
{
    long a[ARGUMENTS], result;
    va_list args;
    va_start(args, number);
    for (int i = 0; i < ARGUMENTS; i++)
        a[i] = va_arg(args, long);
    va_end(args);
    if (call_wrapper(number, a, &result))
        return result;

    /* Every lock of a Rust program comes through here. */
    const char *kinds = number == SYS_futex || is_confined(number, a) ? "" : describe(number);
    for (int i = 0; kinds[i]; i++) {
        const char *path = (const char *)a[i];
        if (kinds[i] == 'p' || kinds[i] == 'a' || (kinds[i] == 't' && path && *path == '/'))
            a[i] = (long)AT(kinds[i] == 'a' && i > 0 ? (int)a[i - 1] : AT_FDCWD, path);
    }
    return NEXT(syscall)(number, a[0], a[1], a[2], a[3], a[4], a[5]);
}
