/* Compares a warm build of the working tree with cold ones. */
#pragma once

#include "base/json.h"
#include "launch/context.h"

/* A JSON object with "ok" and these lists of outputs:   differing   the cold builds agree, and the
 * warm one has other content   left_over   only the warm build has it   missing     only the cold
 * builds have it   unstable    the two cold builds disagree, so nothing follows */
json_t *verify_builds(Context *context, char *const *argv, GError **error);
