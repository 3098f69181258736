/* The variables of a run: an allow-list of the caller's, and what berth sets. */
#pragma once

#include "policy/policy.h"

GPtrArray *environment_new(void);

/* Replaces an earlier variable of that name. */
Variable *environment_set(Policy *policy, const char *name, const char *value, const char *origin);
void environment_unset(Policy *policy, const char *name);
const char *environment_get(const Policy *policy, const char *name);

void environment_add_defaults(Policy *policy);
void environment_add_settings(Policy *policy, const Settings *settings);

/* NAME=VALUE for each variable, or for those that the user named, sorted. */
GPtrArray *environment_list(const Policy *policy, gboolean only_asked);

/* The user's name inside. It is the same for everyone, since builds embed it. */
const char *environment_user(void);
