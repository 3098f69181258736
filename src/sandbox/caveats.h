/* What a back end cannot ensure on this kernel. */
#pragma once

#include "policy/policy.h"

/* Adds one sentence for each caveat. */
void caveats_list(const Policy *policy, GPtrArray *caveats);
