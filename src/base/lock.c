#include "base/lock.h"

#include <signal.h>

#include "base/dir.h"
#include "base/error.h"
#include "base/file.h"

int lock_dir(const char *path, int operation)
{
    auto_fd int fd = file_open_at(AT_FDCWD, path, O_RDONLY | O_DIRECTORY, 0);
    struct stat held, named;
    if (fd < 0 || TEMP_FAILURE_RETRY(flock(fd, operation)) < 0 || fstat(fd, &held) < 0 ||
        lstat(path, &named) < 0)
        return -1;
    errno = ENOENT;
    return held.st_ino == named.st_ino ? g_steal_fd(&fd) : -1;
}

int lock_make_dir(const char *path, GError **error)
{
    for (;;) {
        int fd = lock_dir(path, LOCK_SH);
        if (fd >= 0)
            return fd;
        auto_fd int made = errno == ENOENT ? dir_make_at(AT_FDCWD, path, 0700) : -1;
        if (made < 0 && errno != ENOENT) {
            error_errno(error, "cannot create '%s'", path);
            return -1;
        }
    }
}

gboolean lock_is_held(const char *path)
{
    auto_fd int fd = lock_dir(path, LOCK_EX | LOCK_NB);
    return fd < 0 && errno == EWOULDBLOCK;
}

gboolean lock_detach_with(int kept)
{
    if (fork() != 0)
        return FALSE;
    sigset_t none;
    sigemptyset(&none);
    int null = open("/dev/null", O_WRONLY | O_CLOEXEC);
    if (setsid() < 0 || chdir("/") < 0 || dup2(kept, STDIN_FILENO) < 0 ||
        dup2(null, STDOUT_FILENO) < 0 || dup2(null, STDERR_FILENO) < 0 ||
        close_range(3, ~0U, 0) < 0 || sigprocmask(SIG_SETMASK, &none, NULL) < 0)
        _exit(1);
    return TRUE;
}
