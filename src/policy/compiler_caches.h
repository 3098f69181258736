/* Makes the host's ccache and sccache work inside, on a volume. See docs/compiler-caches.md. */
#pragma once

#include "policy/policy.h"

#define COMPILER_CACHE_PATH "/berth/compiler-cache"

/* Passes on the variables that name a cache, sets the caches' own, and adds the volume's rule if
 * the run may use it. Call it once PATH is set, and before the user's variables are added. */
void compiler_caches_add_rules(Policy *policy, const Settings *settings);

/* Makes the volume read-only for a run that must leave nothing there. Call it once the inputs and
 * the clearance are known. */
void compiler_caches_restrict(Policy *policy, const Settings *settings);

/* The rule for the volume, or NULL. */
Rule *compiler_caches_find_rule(const GPtrArray *rules);

/* Adds to an environment what the caches need in order to work on a read-only volume. */
GStrv compiler_caches_set_read_only(GStrv environment);

/* Whether the last part of `program` is the name of a cache. */
gboolean compiler_caches_include(const char *program);
