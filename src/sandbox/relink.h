/* The kernel follows symlinks by their real paths. So while a command runs, those with a target
 * inside hold the real one; at all other times they are as under namespaces. */
#pragma once

#include "sandbox/layout.h"

/* Goes through the layout's lasting directories. Links and directories keep their mtimes. */
gboolean relink_all(const Layout *layout, gboolean to_real, GError **error);
