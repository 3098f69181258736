#include "sandbox/listener.h"

#include <elf.h>
#include <limits.h>
#include <linux/audit.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/uio.h>

#include "base/file.h"
#include "base/syscall.h"
#include "sandbox/filter.h"
#include "sandbox/programs.h"
#include "sandbox/renames.h"

/* Of Linux 6.6, which distributions' headers may not know yet. */
#define SET_FLAGS SECCOMP_IOW(4, __u64)
#define WAKE_ON_SAME_CPU 1UL

enum {
    SHORTEST_SLICE_NS = 100 * 1000,
    MAX_AUXV = 64 /* entries of a process's auxiliary vector */
};

typedef struct {
    int listener;
    struct seccomp_notif request;
} Call;

/* The kernel's struct sched_attr, which older C libraries lack. */
typedef struct {
    guint32 size, policy;
    guint64 flags;
    gint32 nice;
    guint32 priority;
    guint64 runtime, deadline, period;
} Scheduling;

/* A path that the caller passed. */
typedef struct {
    RenamePath path;
    char text[PATH_MAX];
} Argument;

/* The read stops short where the caller's memory ends. */
static gboolean read_text(const Call *call, guint64 address, char *text, gsize size)
{
    struct iovec here = {.iov_base = text, .iov_len = size};
    struct iovec there = {.iov_base = (void *)(guintptr)address, .iov_len = size};
    gssize count = process_vm_readv((pid_t)call->request.pid, &here, 1, &there, 1, 0);
    return count > 0 && memchr(text, '\0', (gsize)count);
}

static gboolean read_path(const Call *call, int dir, guint64 address, Argument *argument)
{
    argument->path = (RenamePath){.base = -1, .path = argument->text};
    if (!read_text(call, address, argument->text, sizeof argument->text))
        return FALSE;
    if (*argument->text == '/')
        return TRUE;
    g_autofree char *link = dir == AT_FDCWD
                                ? g_strdup_printf("/proc/%u/cwd", call->request.pid)
                                : g_strdup_printf("/proc/%u/fd/%d", call->request.pid, dir);
    return (argument->path.base = open(link, O_PATH | O_DIRECTORY | O_CLOEXEC)) >= 0;
}

/* Whether the caller still waits. If not, its process id may have been reused while init was using
 * it. */
static gboolean is_waiting(const Call *call)
{
    return ioctl(call->listener, SECCOMP_IOCTL_NOTIF_ID_VALID, &call->request.id) == 0;
}

static void serve_rename(const Call *call, Trapped trapped, const Launch *launch)
{
    const __u64 *args = call->request.data.args;
    gboolean at = trapped != TRAPPED_RENAME;
    unsigned flags = trapped == TRAPPED_RENAMEAT2 ? (unsigned)args[4] : 0;
    Argument from, to;
    to.path.base = -1;
    if (read_path(call, at ? (int)args[0] : AT_FDCWD, args[at ? 1 : 0], &from) &&
        (flags == RENAME_EXCHANGE || renames_is_directory(&from.path)) &&
        read_path(call, at ? (int)args[2] : AT_FDCWD, args[at ? 3 : 1], &to) && is_waiting(call))
        renames_prepare(launch->rules, &from.path, &to.path, flags);
    fd_close(&from.path.base);
    fd_close(&to.path.base);
}

/* The kernel leaves the path that execve() was given on the new program's stack. 0 if its address
 * cannot be read. */
static guint64 find_program_name(const Call *call)
{
    g_autofree char *path = g_strdup_printf("/proc/%u/auxv", call->request.pid);
    auto_fd int fd = open(path, O_RDONLY | O_CLOEXEC);
    union {
        Elf64_auxv_t wide[MAX_AUXV];
        Elf32_auxv_t narrow[MAX_AUXV];
    } vector = {0};
    if (fd < 0 || read(fd, &vector, sizeof vector) < 0)
        return 0;
    gboolean is_wide = (call->request.data.arch & __AUDIT_ARCH_64BIT) != 0;
    for (gsize i = 0; i < MAX_AUXV; i++)
        if ((is_wide ? vector.wide[i].a_type : vector.narrow[i].a_type) == AT_EXECFN)
            return is_wide ? vector.wide[i].a_un.a_val : vector.narrow[i].a_un.a_val;
    return 0;
}

static void serve_start(const Call *call, GHashTable **programs)
{
    char path[PATH_MAX];
    if (read_text(call, find_program_name(call), path, sizeof path))
        programs_note(programs, (pid_t)call->request.pid, path);
    else if (is_waiting(call))
        programs_give_up(programs);
}

/* Since Linux 6.12, a task that asks for short time slices runs sooner when it wakes. That leaves a
 * signal less time to interrupt a call. */
void listener_tune(int listener)
{
    ioctl(listener, SET_FLAGS, WAKE_ON_SAME_CPU);
    Scheduling own = {0};
    if (syscall(SYS_sched_getattr, 0, &own, sizeof own, 0) == 0 && own.policy == SCHED_OTHER) {
        own.runtime = SHORTEST_SLICE_NS;
        syscall(SYS_sched_setattr, 0, &own, 0);
    }
}

void listener_serve(int *listener, short revents, const Launch *launch, GHashTable **programs)
{
    if (!(revents & POLLIN)) {
        if (revents & (POLLHUP | POLLNVAL))
            fd_close(listener);
        return;
    }
    Call call = {.listener = *listener};
    if (ioctl(*listener, SECCOMP_IOCTL_NOTIF_RECV, &call.request) < 0)
        return; /* a signal has interrupted the call */
    Trapped trapped = filter_identify(call.request.data.arch, call.request.data.nr);
    if (trapped == TRAPPED_RENAME || trapped == TRAPPED_RENAMEAT || trapped == TRAPPED_RENAMEAT2)
        serve_rename(&call, trapped, launch);
    else if (*programs && trapped == TRAPPED_START)
        serve_start(&call, programs);
    struct seccomp_notif_resp response = {.id = call.request.id,
                                          .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE};
    ioctl(*listener, SECCOMP_IOCTL_NOTIF_SEND, &response);
}
