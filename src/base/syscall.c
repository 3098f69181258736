#include "base/syscall.h"

#include <errno.h>

#include "base/fd.h"

int sys_new_mount(const char *type, const char *const *options, unsigned attributes)
{
    const unsigned cloexec = 0x1, set_string = 1, create = 6;
    auto_fd int context = (int)syscall(SYS_fsopen, type, cloexec);
    if (context < 0)
        return -1;
    for (; options && *options; options += 2)
        if (syscall(SYS_fsconfig, context, set_string, options[0], options[1], 0) < 0)
            return -1;
    if (syscall(SYS_fsconfig, context, create, NULL, NULL, 0) < 0)
        return -1;
    return (int)syscall(SYS_fsmount, context, cloexec, attributes);
}

/* A property of the whole process, which never changes back. */
static gboolean *mounts_allowed(void)
{
    static gboolean allowed;
    return &allowed;
}

void sys_allow_mounts(void)
{
    *mounts_allowed() = TRUE;
}

int sys_mount(const char *target, const char *type, unsigned long flags, const char *options)
{
    errno = EPERM;
    return *mounts_allowed() ? mount("berth", target, type, flags, options) : -1;
}
