/* Builds the sandbox's file system. */
#pragma once

#include "policy/policy.h"

/* Makes `rules` all that this process can see. The rules are ranked, and the `source` of each that
 * shows a stage or a volume has been replaced by its host path. The process is the first of a new
 * PID namespace, in a mount namespace of its own. */
gboolean root_enter(const GPtrArray *rules, GError **error);
