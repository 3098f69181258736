/* The workspace, and the paths that the user grants. */
#pragma once

#include "policy/policy.h"

gboolean grants_add_rules(Policy *policy, const Settings *settings, const Checkout *checkout,
                          GError **error);
