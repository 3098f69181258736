#include "sandbox/filter.h"

#include <linux/filter.h>
#include <linux/seccomp.h>

#include "base/error.h"
#include "base/syscall.h"
#include "filter_program.h"

gboolean filter_install(GError **error)
{
    struct sock_fprog program = {G_N_ELEMENTS(FILTER), (struct sock_filter *)FILTER};
    /* Without the flag, kernels before 5.16 also slow the build with a Spectre mitigation. */
    return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW,
                   &program) == 0 ||
           error_errno(error, "cannot install the seccomp filter");
}
