/* Gives the host's reflog the steps that a ref took inside, in the place of the one step that berth
 * moves it by. So `git reflog` finds an amended commit, and `git checkout -` the last branch.
 *
 * git has no command for this, so the file is written. Where that cannot be done safely, as with
 * reftables or after another writer, the one step stays. */
#pragma once

#include "gitwrite/host.h"
#include "gitwrite/state.h"

/* The size of the log of HEAD or a branch. Take it before the ref is moved. */
gsize reflog_measure(const Host *host, const char *name);

/* `message` is that of berth's own entries after `size`. */
void reflog_replay(const Host *host, const GitState *end, const char *name, gsize size,
                   const char *message);
