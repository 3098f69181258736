/* The last steps before the command's program starts: giving up every privilege. */
#pragma once

#include "sandbox/bounds.h"
#include "sandbox/sandbox.h"

/* Also sets no_new_privs. */
gboolean command_drop_capabilities(GError **error);

/* Runs in a child of init. `job` is the process group to join, or 0 for a new one. */
G_GNUC_NORETURN void command_exec(const Launch *launch, const Bounds *bounds, pid_t job,
                                  int channel);
