/* Decides which symlinks that --input names are followed: only those that the user made. Any other
 * would let a command, or a commit, choose a host file for the next run to read. */
#pragma once

#include "policy/policy.h"
#include "store/store.h"

/* Sets `is_users_link` in `settings`, for the checkout at `root`. Call it before the policy is
 * resolved. Does nothing if `store` is NULL. */
gboolean input_links_judge(const Store *store, const char *root, const Settings *settings,
                           GError **error);

/* Call before a command starts. Notes where the command can write to the checkout directly, as
 * berth does not see which links it makes there. */
gboolean input_links_note_writable(const Store *store, const Policy *policy, GError **error);
