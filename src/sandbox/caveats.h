/* What a back end cannot ensure on this kernel. */
#pragma once

#include "policy/policy.h"

/* Adds a sentence for each. */
void caveats_list(const Policy *policy, GPtrArray *caveats);
