#include "base/memory.h"

#include <sys/mman.h>
#include <unistd.h>

enum {
    LARGE_SIZE = 256 * 1024,
    POPULATE_WRITE = 23, /* MADV_POPULATE_WRITE, which older headers lack */
};

void memory_prepare(void *start, gsize size)
{
    if (size < LARGE_SIZE)
        return;
    gsize page = (gsize)sysconf(_SC_PAGESIZE), skipped = -(guintptr)start % page;
    char *first = (char *)start + skipped;
    gsize length = (size - skipped) / page * page;
    madvise(first, length, MADV_HUGEPAGE);
    madvise(first, length, POPULATE_WRITE);
}
