"""Sites where user namespaces are really unavailable. The machine's own settings stay as they are.
"""

import atexit
import ctypes
import functools
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

DOCKER_FILTER = r"""
#define _GNU_SOURCE
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define FAIL(code) BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | (code))
#define REFUSE(name, code) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##name, 0, 1), FAIL(code)
#define NAMESPACES (CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWNET | CLONE_NEWIPC | \
                    CLONE_NEWUTS | CLONE_NEWCGROUP)

int main(int argc, char **argv)
{
    struct sock_filter rules[] = {
        LOAD(nr),
        REFUSE(unshare, EPERM), REFUSE(setns, EPERM), REFUSE(mount, EPERM),
        REFUSE(umount2, EPERM), REFUSE(pivot_root, EPERM), REFUSE(open_tree, EPERM),
        REFUSE(move_mount, EPERM), REFUSE(fsopen, EPERM), REFUSE(mount_setattr, EPERM),
        REFUSE(keyctl, EPERM), REFUSE(add_key, EPERM), REFUSE(bpf, EPERM), REFUSE(kcmp, EPERM),
        REFUSE(pidfd_getfd, EPERM), REFUSE(io_uring_setup, EPERM), REFUSE(clone3, ENOSYS),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_clone, 0, 3),
        LOAD(args[0]),
        BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, NAMESPACES, 0, 1),
        FAIL(EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};

    if (argc > 1 && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0)
        execvp(argv[1], argv + 1);
    perror(argv[0]);
    return 99;
}
"""

# A child answers the question for Landlock's version, and ends with the program.
OLDER_LANDLOCK = r"""
#define _GNU_SOURCE
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stddef.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_landlock_create_ruleset, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[2])),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 1, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
    pid_t parent = getpid();

    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    int listener = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER,
                           &filter);
    if (argc < 3 || listener < 0)
        return 99;
    if (fork() != 0)
        return execvp(argv[2], argv + 2);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    while (getppid() == parent) {
        struct seccomp_notif question = {0};
        if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &question) == 0)
            ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND,
                  &(struct seccomp_notif_resp){.id = question.id, .val = atoi(argv[1])});
    }
}
"""

LANDLOCK_VERSION = ctypes.CDLL(None).syscall(444, None, ctypes.c_size_t(0), 1)

both_backends = pytest.mark.parametrize("backend", ["landlock", "shim"])


@functools.cache
def compiled(source, *flags):
    """The path of what `cc` makes of `source`, once a session, for any user to run."""
    directory = Path(tempfile.mkdtemp(prefix="e2e-tool-", dir="/var/tmp"))
    atexit.register(shutil.rmtree, directory)
    subprocess.run(["cc", "-x", "c", "-", "-o", directory / "tool", *flags], input=source,
                   text=True, check=True)
    for path in (directory, directory / "tool"):
        path.chmod(0o755)
    return directory / "tool"


def without_namespaces(site, how):
    """Make every later program of `site` run where it cannot create a user namespace.

    `how` is "limit", a private user namespace that allows no other, or "seccomp", a filter like
    Docker's default. Under the filter root keeps its capabilities; under the limit nobody has any.
    """
    if how == "seccomp":
        site.wrap(compiled(DOCKER_FILTER))
    else:
        assert how == "limit"
        site.mount("echo 0 > /proc/sys/user/max_user_namespaces")
        if site.uid == 0:
            site.wrap("setpriv", "--bounding-set=-all")
    return site


def with_backend(site, backend, how="limit"):
    """Forbid namespaces, and choose a back end in the user's config."""
    site.home.write(".config/berth/config.yaml", f"backend: {backend}\n")
    return without_namespaces(site, how)


def landlock_version(version):
    """A command under which the kernel seems to have no later Landlock than this."""
    return [compiled(OLDER_LANDLOCK), str(min(version, LANDLOCK_VERSION))]
