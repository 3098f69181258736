#include "workspace/join.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sched.h>
#include <signal.h>
#include <sys/statfs.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/syscall.h"

/* Root's runs have no user namespace. */
static gboolean fetch_onto(int process, const char *path)
{
    if (setns(process, CLONE_NEWUSER | CLONE_NEWNS) < 0 && setns(process, CLONE_NEWNS) < 0)
        return FALSE;
    struct statfs fs;
    auto_fd int point = file_open_at(AT_FDCWD, path, O_PATH | O_DIRECTORY, 0);
    auto_fd int mount = point >= 0 && fstatfs(point, &fs) == 0 && fs.f_type == OVERLAYFS_SUPER_MAGIC
                            ? sys_clone_mounts(point)
                            : -1;
    return mount >= 0 && dup3(mount, process, O_CLOEXEC) >= 0;
}

int join_fetch_mount(pid_t pid, const char *path)
{
    /* The child shares this process's descriptor table, and replaces `fd` with the mount. */
    auto_fd int fd = pid > 0 ? (int)syscall(SYS_pidfd_open, pid, 0) : -1;
    pid_t child = fd < 0 ? -1 : sys_clone(CLONE_FILES | SIGCHLD);
    if (child == 0)
        _exit(fetch_onto(fd, path) ? 0 : 1);
    int status = -1;
    if (child > 0)
        TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
    return status == 0 ? g_steal_fd(&fd) : -1;
}
