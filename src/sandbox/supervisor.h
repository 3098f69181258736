/* The launcher's side of a running command: it starts init, and relays streams and signals. */
#pragma once

#include "sandbox/launch.h"

gboolean supervisor_execute(const Launch *launch, Ending *ending, GError **error);

/* See sandbox_release(). */
void supervisor_release(Ending *ending);
