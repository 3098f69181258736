/* What is done after a run, by a detached process, so that no run waits for it: sweeping, listing
 * the contents of new layers, and eviction. */
#pragma once

#include "launch/context.h"

/* After a command that wrote to the store: starts its upkeep and its flush, and waits for neither.
 * Call it with no overlay of the store mounted and no thread running. Passes on what the last
 * upkeep had to say. */
void upkeep_schedule(const Context *context);

/* Waits until no upkeep is under way. Returns a lock that keeps the next from starting, or -1. */
int upkeep_hold(const Store *store);

/* Drops the cached size of the store. Call after space has been freed by other means. */
void upkeep_forget_size(const Store *store);
