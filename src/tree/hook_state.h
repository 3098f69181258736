/* What git tells a hook through its environment: the index that is about to be committed, and the
 * git objects of a push that it has yet to accept.
 *
 * A hook may start berth on another repository, and a checkout holds submodules, so each variable
 * counts only for the repository that it is about. */
#pragma once

#include <glib.h>

/* Whether git has started berth while it makes a commit. */
gboolean hook_state_is_committing(void);

/* The resolved index to read in place of the repository's own, or NULL. */
char *hook_state_find_index(const char *root, const char *git_dir);

/* The resolved directories of git objects to read beside the repository's own. Usually there is
 * none. */
GPtrArray *hook_state_find_objects(const char *common_dir);
