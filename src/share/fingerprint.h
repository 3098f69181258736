/* A step's fingerprint: the settings that it ran with. It is a JSON object of parts, each of which
 * maps names to values. The values of variables and grants are digests. */
#pragma once

#include "base/json.h"
#include "policy/policy.h"
#include "store/store.h"

/* `variables` (may be NULL) holds the NAME=VALUE that the command sets for itself. */
json_t *fingerprint_new(const Store *store, const Policy *policy, const GPtrArray *variables);

char *fingerprint_id(const json_t *fingerprint);

/* The alphabetically first name that one JSON object lacks or gives another value, or NULL. */
const char *fingerprint_first_difference(json_t *a, json_t *b);

/* The first part in which `there` differs, or NULL; sets *name. With `may_have_more`, `here` may
 * have further --env values and grants. */
const char *fingerprint_compare(const json_t *here, const json_t *there, gboolean may_have_more,
                                const char **name);
