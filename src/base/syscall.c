#include "base/syscall.h"

#include "base/file.h"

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
