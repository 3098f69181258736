/* The workspace, and the paths that the user grants. */
#pragma once

#include "policy/policy.h"

gboolean grants_add_rules(Policy *policy, const Settings *settings, const Checkout *checkout,
                          GError **error);

/* Sets aside the presets' read-only grants within the user's read-write ones, so that a command can
 * install into a prefix on PATH. Call it once the presets have added all of theirs. */
void grants_outrank_presets(Policy *policy);
