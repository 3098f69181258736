#include "sandbox/cure.h"

#include <string.h>

#include "base/file.h"
#include "policy/places.h"

static gboolean is_set(const char *file, const char *value)
{
    g_autofree char *text = file_read_text(file);
    return g_strcmp0(text, value) == 0;
}

static gboolean is_filtered(void)
{
    g_autofree char *status = file_read_text("/proc/self/status");
    return status && strstr(status, "\nSeccomp:\t2");
}

char *cure_user_namespaces(void)
{
    /* A container shows its host's settings, which cannot be changed from within. */
    if (is_filtered())
        return g_strdup(
            "a container's seccomp filter forbids them, as Docker's does; start it with "
            "--security-opt seccomp=unconfined --security-opt apparmor=unconfined "
            "--security-opt systempaths=unconfined");
    if (is_set("/proc/sys/user/max_user_namespaces", "0"))
        return g_strdup("as root: sysctl user.max_user_namespaces=15000");
    if (is_set("/proc/sys/kernel/unprivileged_userns_clone", "0"))
        return g_strdup("as root: sysctl kernel.unprivileged_userns_clone=1");
    if (!is_set("/proc/sys/kernel/apparmor_restrict_unprivileged_userns", "1"))
        return g_strdup("something around berth forbids them, such as a chroot or a container's "
                        "security module; in Docker, add --security-opt apparmor=unconfined");
    g_autofree char *profile = places_beside_program("../share/berth/apparmor/berth");
    g_autofree char *quoted = g_shell_quote(profile);
    return g_strdup_printf("AppArmor restricts them; as root: cp %s /etc/apparmor.d/berth && "
                           "apparmor_parser -r /etc/apparmor.d/berth",
                           quoted);
}
