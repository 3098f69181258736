/* System calls that glibc 2.35 has no wrapper for, and the constants that go with them.
 * The constants are repeated because <linux/mount.h> and <sys/mount.h> cannot both be included
 * with every glibc. */
#pragma once

#include <glib.h>
#include <linux/openat2.h>
#include <sys/mount.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    MOUNT_READ_ONLY = 0x1,
    MOUNT_NO_SUID = 0x2,
    MOUNT_NO_DEVICES = 0x4,
    MOUNT_NO_EXEC = 0x8,
    MOUNT_NO_ATIME = 0x10,
    MOUNT_STRICT_ATIME = 0x20,
    MOUNT_NO_DIR_ATIME = 0x80,
};

static inline int sys_openat2(int dir, const char *path, int flags, mode_t mode, guint64 resolve)
{
    struct open_how how = {.flags = (guint)flags, .mode = mode, .resolve = resolve};
    return (int)syscall(SYS_openat2, dir, path, &how, sizeof how);
}

/* fork(), into new namespaces. Only for a process with one thread. */
static inline pid_t sys_clone(unsigned long flags)
{
    return (pid_t)syscall(SYS_clone, flags, NULL, NULL, NULL, NULL);
}

/* A detached, close-on-exec copy of the mounts at and below `fd`. */
static inline int sys_clone_mounts(int fd)
{
    const unsigned clone = 0x1, cloexec = 02000000, empty_path = 0x1000, recursive = 0x8000;
    return (int)syscall(SYS_open_tree, fd, "", clone | cloexec | empty_path | recursive);
}

static inline int sys_attach_mount(int mount, int target)
{
    const unsigned from_empty_path = 0x4, to_empty_path = 0x40;
    return (int)syscall(SYS_move_mount, mount, "", target, "", from_empty_path | to_empty_path);
}

/* Adds MOUNT_* attributes to a mount and, if asked, to all below it. */
static inline int sys_restrict_mount(int mount, guint64 attributes, gboolean recursive)
{
    const unsigned empty_path = 0x1000, below = 0x8000;
    guint64 set_clear_propagation_userns[4] = {attributes};
    return (int)syscall(SYS_mount_setattr, mount, "", empty_path | (recursive ? below : 0),
                        set_clear_propagation_userns, sizeof set_clear_propagation_userns);
}

/* A detached mount of a new filesystem. `options` is NULL, or names and values, then NULL. */
int sys_new_mount(const char *type, const char *const *options, unsigned attributes);

/* mount() for the launcher. It fails with EPERM until the process has a mount namespace of its own,
 * as root could otherwise mount on the host. */
int sys_mount(const char *target, const char *type, unsigned long flags, const char *options);
void sys_allow_mounts(void);
