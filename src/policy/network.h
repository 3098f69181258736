/* A policy's `net`, `hosts` and `published`, and what follows from them. */
#pragma once

#include "policy/hosts.h"
#include "policy/policy.h"

#define ORIGIN_PREPARE_HOST "flag --prepare-host"

/* Call before anything that depends on those fields. Refuses what contradicts itself or cannot be
 * enforced. */
gboolean network_grants_add(Policy *policy, const Settings *settings, Purpose purpose,
                            GError **error);

/* Whether the command can reach servers outside: all of them, or some. */
gboolean policy_is_online(const Policy *policy);

/* The origin of a grant by which data can cross the network in either direction, or NULL. */
const char *policy_find_network_grant(const Policy *policy);
