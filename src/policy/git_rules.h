/* What has to be visible for git to work inside. */
#pragma once

#include "policy/policy.h"

/* Under --live, where a linked worktree's or a submodule's .git is a file that points to the host.
 */
void git_rules_add_live(Policy *policy, const Checkout *checkout);

/* Under --live in a hook: shows the index and the objects that git gave the hook. */
void git_rules_add_hook_state(Policy *policy, const Checkout *checkout);

/* For the checkout and the submodules that .gitmodules names. A run adds those of any other
 * repository that it finds in its tree. */
void git_rules_add_stand_ins(Policy *policy, const Checkout *checkout);

/* Shows one of the object directories that a stand-in borrows. */
void git_rules_add_objects(GPtrArray *rules, const char *inside, const char *host);
