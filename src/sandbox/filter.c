#include "sandbox/filter.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>

#include "base/error.h"
#include "base/syscall.h"
#include "filter_program.h"
#include "sandbox/landlock.h"

enum {
    WAIT_KILLABLE_RECV =
        1 << 5 /* of Linux 5.19: no signal interrupts a call that is being served */
};

static int load(const struct sock_filter *steps, unsigned short count, unsigned long flags)
{
    struct sock_fprog program = {.len = count, .filter = (struct sock_filter *)steps};
    /* Without the flag, kernels before 5.16 also slow the build with a Spectre mitigation. */
    return (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
                        flags | SECCOMP_FILTER_FLAG_SPEC_ALLOW, &program);
}

static gboolean install(const struct sock_filter *steps, unsigned short count, GError **error)
{
    return load(steps, count, 0) == 0 || error_errno(error, "cannot install the seccomp filter");
}
#define INSTALL(filter) install(filter, G_N_ELEMENTS(filter), error)

static int load_listening(const struct sock_filter *steps, unsigned short count)
{
    const unsigned long flags = SECCOMP_FILTER_FLAG_NEW_LISTENER;
    int fd = load(steps, count, flags | WAIT_KILLABLE_RECV);
    return fd < 0 && errno == EINVAL ? load(steps, count, flags) : fd;
}

int filter_install_listening(gboolean has_overlay)
{
    return has_overlay ? load_listening(FILTER_OVERLAY, G_N_ELEMENTS(FILTER_OVERLAY))
                       : load_listening(FILTER_LISTENING, G_N_ELEMENTS(FILTER_LISTENING));
}

gboolean filter_install(GError **error)
{
    return INSTALL(FILTER_ALWAYS);
}

gboolean filter_is_installed(void)
{
    return prctl(PRCTL_WITHIN_RUN, 0, 0, 0, 0) < 0 && errno == EALREADY;
}

Trapped filter_identify(unsigned architecture, int number)
{
    for (gsize i = 0; i < G_N_ELEMENTS(TRAPPED_NUMBERS); i++)
        if (TRAPPED_NUMBERS[i].architecture == architecture && TRAPPED_NUMBERS[i].number == number)
            return TRAPPED_NUMBERS[i].call;
    return TRAPPED_NONE;
}

gboolean filter_install_in_place(gboolean online, GError **error)
{
    int version = landlock_version();
    return INSTALL(FILTER_IN_PLACE) && (online || INSTALL(FILTER_OFFLINE)) &&
           (version >= LANDLOCK_NAMED_SOCKETS || INSTALL(FILTER_UNIX_SOCKETS)) &&
           (version >= LANDLOCK_TRUNCATE || INSTALL(FILTER_TRUNCATE));
}
