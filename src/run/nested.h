/* `berth run` within a run. The outer run's confinement holds and cannot be changed, so the command
 * takes berth's place. */
#pragma once

#include "policy/settings.h"

/* Starts `argv`, or the user's shell if that is NULL. Returns only on failure, with the status to
 * exit with. Refuses any of `flags` that asks for something other than what the outer run has. */
int nested_execute(const Settings *flags, char *const *argv, GError **error);
