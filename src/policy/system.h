/* The rules that every run has. */
#pragma once

#include "policy/policy.h"

void system_add_rules(Policy *policy, const Checkout *checkout);
