/* Landlock cannot take a path out of a grant, but it can grant everything beside it. */
#pragma once

#include <glib.h>

/* Replaces each read-only grant of the host that holds one of the `holes` by grants of what is
 * there now. The directory itself is left with ACCESS_DENY, which landlock_restrict() takes for the
 * right to list it and all below it. */
void carve_grants(GPtrArray *grants, const GPtrArray *holes);
