/* What a run may do with the record. */
#pragma once

#include "policy/policy.h"

/* Call it once PATH is set. */
void record_rules_add(Policy *policy, const Settings *settings);
