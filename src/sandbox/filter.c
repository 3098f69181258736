#include "sandbox/filter.h"

#include <linux/filter.h>
#include <linux/seccomp.h>

#include "base/error.h"
#include "base/syscall.h"
#include "filter_program.h"
#include "sandbox/landlock.h"

static gboolean install(const struct sock_filter *steps, unsigned short count, GError **error)
{
    struct sock_fprog program = {count, (struct sock_filter *)steps};
    /* Without the flag, kernels before 5.16 also slow the build with a Spectre mitigation. */
    return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW,
                   &program) == 0 ||
           error_errno(error, "cannot install the seccomp filter");
}
#define INSTALL(filter) install(filter, G_N_ELEMENTS(filter), error)

gboolean filter_install(GError **error)
{
    return INSTALL(FILTER_ALWAYS);
}

gboolean filter_install_in_place(gboolean online, GError **error)
{
    int version = landlock_version();
    return INSTALL(FILTER_IN_PLACE) && (online || INSTALL(FILTER_OFFLINE)) &&
           (version >= LANDLOCK_NAMED_SOCKETS || INSTALL(FILTER_UNIX_SOCKETS)) &&
           (version >= LANDLOCK_TRUNCATE || INSTALL(FILTER_TRUNCATE));
}
