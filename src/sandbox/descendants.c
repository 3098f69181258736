#include "sandbox/descendants.h"

#include <signal.h>
#include <sys/wait.h>

#include "base/dir.h"
#include "base/file.h"

/* A child's id cannot go to another process before it is reaped, and its group holds none but
 * descendants: this process leads a session of its own. */
void descendants_signal(int number)
{
    g_auto(GStrv) names = dir_list_at(AT_FDCWD, "/proc");
    for (char **name = names; name && *name; name++) {
        pid_t pid = (pid_t)g_ascii_strtoll(*name, NULL, 10);
        siginfo_t info;
        if (pid <= 0 || waitid(P_PID, (id_t)pid, &info, WEXITED | WNOHANG | WNOWAIT | __WALL) < 0)
            continue;
        pid_t group = getpgid(pid);
        kill(group > 1 && group != getpgrp() ? -group : pid, number);
    }
}
