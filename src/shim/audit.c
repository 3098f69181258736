/* For LD_AUDIT, which alone can redirect a library that is needed by its whole path. An auditor
 * costs a second copy of libc, so only a program with such a library gets it. */
#include "shim/shim.h"

#include <link.h>
#include <unistd.h>

long shim_syscall(long number, long a, long b, long c, long d)
{
    return syscall(number, a, b, c, d);
}

EXPORT unsigned la_version(unsigned version)
{
    map_load();
    return version < LAV_CURRENT ? version : LAV_CURRENT;
}

EXPORT char *la_objsearch(const char *name, __attribute__((unused)) uintptr_t *cookie,
                          unsigned flag)
{
    static char buffer[PATH_MAX]; /* the loader holds its lock */
    return (char *)(flag == LA_SER_ORIG && *name == '/' ? map_in(AT_FDCWD, name, buffer) : name);
}
