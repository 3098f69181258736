/* A run's dealings with the remote. None of them fails a run: together they warn once at most. */
#pragma once

#include "run/run.h"

/* Before anything runs: --push needs a remote and a stage. */
gboolean exchange_check_settings(const Context *context, GError **error);

/* Pulls if the `local` choice has no outputs. TRUE if the store has a new snapshot to choose from.
 * Sets *passed_over if the remote was asked. */
gboolean exchange_before_run(Run *run, const Choice *local, json_t **passed_over);

/* Pushes if that was asked for, and lets go of the run's state. */
void exchange_after_success(Run *run);
