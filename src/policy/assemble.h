/* Resolves settings into a policy, by calling each part of policy/ in turn. */
#pragma once

#include "policy/policy.h"

/* `directory` is the caller's, resolved, and lies in the checkout. */
Policy *policy_resolve(const Settings *settings, const Checkout *checkout, const char *directory,
                       Purpose purpose, GError **error);
