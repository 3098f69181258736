/* The back ends "landlock" and "shim", which run a command among the host's own paths. The first
 * hands it real paths; the second has a preload library translate. */
#pragma once

#include "sandbox/sandbox.h"

/* Lays the rules out, calls supervisor_execute() with a Launch of real paths, and undoes the
 * layout. */
gboolean in_place_execute(const Launch *launch, Ending *ending, GError **error);
