/* Makes the toolchains of the host work inside, as the presets describe them. */
#pragma once

#include "policy/policy.h"

void toolchains_add_rules(Policy *policy);

/* Adds, for each toolchain that chooses among versions, its name -> the host path of the program
 * that it will start. */
void toolchains_find_selected(const Policy *policy, GHashTable *tools);
