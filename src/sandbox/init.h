/* The first process of a sandbox: it builds it, starts the command, passes signals on, and leaves
 * no process behind. When it dies, the kernel kills all the others; it dies with the launcher. */
#pragma once

#include "sandbox/bounds.h"
#include "sandbox/streams.h"

G_GNUC_NORETURN void init_main(const Launch *launch, const Streams *streams, const Bounds *bounds,
                               int channel);
