#include "base/capability.h"

#include <sys/syscall.h>
#include <unistd.h>

guint32 capabilities_get(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};
    return syscall(SYS_capget, &header, sets) == 0 ? sets[0].effective : 0;
}

void capabilities_set(guint32 effective)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};
    if (syscall(SYS_capget, &header, sets) < 0)
        return;
    sets[0].effective = effective;
    syscall(SYS_capset, &header, sets);
}
