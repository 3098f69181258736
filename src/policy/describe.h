/* A policy as JSON, for `berth policy` and for reports. */
#pragma once

#include "base/json.h"
#include "policy/policy.h"

json_t *describe_rule(const Policy *policy, const Rule *rule);

/* The values of variables that the user named are left out. */
json_t *describe_policy(const Policy *policy);
json_t *describe_git_write(const Policy *policy);
