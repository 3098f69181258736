"""Sites where user namespaces are really unavailable. The machine's own settings stay as they are.
"""

import atexit
import functools
import shutil
import subprocess
import tempfile
from pathlib import Path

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
