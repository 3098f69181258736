/* Takes over the git objects that a command has made.
 *
 * The command's loose git objects and packs are put, as mere data, into a repository that berth
 * makes. What is wanted is packed there, and the host's git takes that pack as it would a
 * stranger's: it names each git object by its content, checks its form, and checks that nothing is
 * missing. */
#pragma once

#include "gitwrite/host.h"
#include "gitwrite/state.h"

/* Makes berth's own repository in the new directory `scratch`. */
gboolean git_objects_gather(const Host *host, const GitState *start, const GitState *end,
                            const char *scratch, GError **error);

/* `wanted` has a line for each git object: its id, which "^{TYPE}" may follow. */
gboolean git_objects_take(const Host *host, const char *scratch, const GString *wanted,
                          GError **error);

/* The `wanted` lines for all that `end` names and `start` does not: in refs, logs, the index and a
 * merge. */
GString *git_objects_list_wanted(const Host *host, const GitState *start, const GitState *end);
