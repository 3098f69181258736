/* The first process of a sandbox: it builds the sandbox, starts the command, passes signals on, and
 * leaves no process behind. When it dies, the kernel kills all the others; it dies with the
 * launcher. */
#pragma once

#include "sandbox/bounds.h"
#include "sandbox/streams.h"

typedef struct {
    int channel;
    int network; /* the namespace to join, or -1 */
    int mounts;  /* the launcher's mount namespace, which init only keeps alive */
    int watch;   /* the launcher's inotify descriptor, which init is the last to close; or -1 */
} Handover;

G_GNUC_NORETURN void init_main(const Launch *launch, const Streams *streams, const Bounds *bounds,
                               const Handover *handover);
