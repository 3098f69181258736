/* The programs that a step ran, as a JSON object from their names to the digests of their content.
 * A name is one that PATH resolves, an absolute path inside, or a toolchain's selection. */
#pragma once

#include "base/json.h"
#include "policy/policy.h"
#include "store/store.h"

#define PROGRAM_UNKNOWN "?" /* the digest of a program that cannot be found from outside */

/* Maps each name in `paths` to the digest of the program at its path. */
json_t *programs_hash(const Store *store, GHashTable *paths);

/* `started` is a set of paths inside; if it is NULL, the presets' programs are used. With
 * `keeps_paths`, where a program was found counts as well. */
json_t *programs_describe(const Store *store, const Policy *policy, GHashTable *started,
                          gboolean keeps_paths);

/* Adds to `known` what each name in `programs` leads to here: null for nothing. */
void programs_look_up(const Store *store, const Policy *policy, json_t *programs, json_t *known);
