/* The workspace, and the paths that the user grants. */
#pragma once

#include "policy/policy.h"

gboolean grants_add_rules(Policy *policy, const Settings *settings, const Checkout *checkout,
                          GError **error);

/* The setting's absolute host path. The workspace's path inside stands for the checkout. */
char *grants_host_path(const Policy *policy, const Setting *setting);
