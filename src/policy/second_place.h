/* A command reaches a grant beside the checkout by "../NAME", and one in the home by "~/NAME". Both
 * lead elsewhere inside, so such a grant shows there too. */
#pragma once

#include "policy/policy.h"

/* Comes after everything that adds a view of the host, and before the denials. */
void second_place_add_rules(Policy *policy, const Settings *settings);
