/* What a command needs in order to connect from this machine: certificates and proxies. */
#pragma once

#include "policy/policy.h"

/* Whether a variable or a registry's key names a file of certificates. */
gboolean connections_is_certificate_setting(const char *name);

/* Grants the files of certificates that the run's variables and `policy->certificates` name, and
 * warns of those and of the proxies that stay out. Call it once the grants are known. */
void connections_complete(Policy *policy);
