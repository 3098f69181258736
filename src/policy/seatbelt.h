/* Renders a policy as a macOS Seatbelt profile. */
#pragma once

#include "policy/policy.h"

/* macOS cannot move paths, so rules apply to the host's. What berth provides itself, such as the
 * home and /tmp, is left to profile parameters. */
char *seatbelt_render(const Policy *policy);
