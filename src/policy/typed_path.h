/* The paths that a user means by the values of settings. */
#pragma once

#include "policy/policy.h"

/* The setting's absolute host path. The workspace's path inside stands for the checkout. */
char *typed_path_on_host(const Policy *policy, const Setting *setting);

/* The path, relative to the checkout, that a user means by `setting`. Its last part is not
 * resolved, and the workspace's path inside is understood too. */
char *typed_path_in_checkout(const Policy *policy, const Setting *setting, GError **error);
