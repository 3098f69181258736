/* From the sources to a stage that holds them. */
#pragma once

#include "run/run.h"

/* Takes the checkout's state or, if another run has it, a spare one. */
gboolean start_lock_state(Run *run, GError **error);

/* Picks the snapshot, opens the stage, applies the difference and says where the run starts. */
gboolean start_stage(Run *run, GError **error);

/* Whether the stage has to be a copy. `draft` (may be NULL) is what the checkout has now. */
gboolean start_wants_copy(const Context *context, const Snapshot *draft, gboolean *copy,
                          GError **error);

/* If the choice is another checkout's draft, makes a snapshot of it. */
gboolean start_seal_offer(Choice *choice, GError **error);
