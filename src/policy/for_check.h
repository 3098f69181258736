/* What a check takes from the configs. They were written and trusted for the user's own work, and
 * the commit may be one that nobody has read. */
#pragma once

#include "policy/settings.h"
#include "tree/checkout.h"

/* A view of the settings in force, weakest first: what narrows in the two configs, their "check"
 * sections, and the flags. The table of keys says what narrows, and has the exceptions. */
Settings *for_check_select(const Settings *user, const Settings *repository, const Settings *flags,
                           const Checkout *checkout, GError **error);
