/* The volumes that the user asks for. */
#pragma once

#include "policy/policy.h"

/* Call after the grants. */
gboolean volumes_add_rules(Policy *policy, const Settings *settings, const Checkout *checkout,
                           GError **error);
