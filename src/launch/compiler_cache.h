/* What a launch provides for ccache and sccache: their volume, and an address for a server. */
#pragma once

#include "launch/task.h"

/* Points a compiler cache's rule at its directory in the store. It becomes read-only for a checkout
 * under --no-share. */
gboolean compiler_cache_bind(const Task *task, Rule *rule, GError **error);

/* The command's variables, given its bound `rules`. Sets *port to a socket that reserves the port
 * of sccache's server, to be closed after the command, or leaves it alone. */
GStrv compiler_cache_list_variables(const Task *task, const GPtrArray *rules, int *port,
                                    GError **error);
