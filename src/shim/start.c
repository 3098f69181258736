/* The first program under the library, which makes the command's exec one that the library sees.
 * Its arguments are the path of the notes, then the command. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "shim/contract.h"

int main(int argc, char **argv)
{
    if (argc < 3)
        return 2;
    execvp(argv[2], argv + 2);
    int cause = errno;
    dprintf(open(argv[1], O_WRONLY | O_APPEND | O_CLOEXEC), "%c%d\n", SHIM_NOTE_EXEC_FAILED, cause);
    return cause == ENOENT || cause == ENOTDIR ? 127 : 126;
}
