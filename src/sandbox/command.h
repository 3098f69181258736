/* The last steps before the command's program starts: giving up every privilege. */
#pragma once

#include "sandbox/bounds.h"
#include "sandbox/exec.h"
#include "sandbox/launch.h"

/* Also sets no_new_privs. */
gboolean command_drop_capabilities(GError **error);

/* Called by init, with all signals blocked. `job` is the process group to join, or 0 for a new one.
 * Returns the child, once it has started the program or reported on `channel` why it could not.
 * Sets *listener to the seccomp listener, if there is one, and *attempt to the program. */
pid_t command_start(const Launch *launch, const Bounds *bounds, pid_t job, int channel,
                    int *listener, Attempt *attempt);
