/* The last steps before the command's program starts: giving up every privilege. */
#pragma once

#include "sandbox/sandbox.h"

/* Runs in a child of init. `job` is the process group to join, or 0 for a new one. */
G_GNUC_NORETURN void command_exec(const Launch *launch, pid_t job, int channel);
