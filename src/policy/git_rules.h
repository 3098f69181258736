/* What has to be visible for git to work inside. */
#pragma once

#include "policy/policy.h"

/* Under --live, where a linked worktree's or a submodule's .git is a file that points to the host.
 */
void git_rules_add_live(Policy *policy, const Checkout *checkout);

/* Under --live, if the denials leave .git visible: shows the index and the git objects that git
 * gave a hook, and gives Git LFS a place for temporary files. */
void git_rules_complete_live(Policy *policy, const Checkout *checkout);

/* Sets the policy's `git_write`, or refuses it. Call it once the denials are known. */
gboolean git_rules_allow_writing(Policy *policy, const Settings *settings, const Checkout *checkout,
                                 GError **error);

/* Adds rules for the checkout and the submodules that .gitmodules names. A run adds those of any
 * other repository that it finds in its tree. */
void git_rules_add_stand_ins(Policy *policy, const Checkout *checkout);

/* Shows one of the directories of git objects that a stand-in borrows. */
void git_rules_add_objects(GPtrArray *rules, const char *inside, const char *host);
