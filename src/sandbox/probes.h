/* Tells the launcher which of Launch's `probed` paths the command wrote. Init makes both calls, as
 * only it sees the run's private directories. */
#pragma once

#include "sandbox/launch.h"

/* Before the command: what is at each path. NULL if there are none. */
GArray *probes_take(const Launch *launch);

/* After the command. Takes over `before`. */
void probes_report(GArray *before, const Launch *launch, int channel);
