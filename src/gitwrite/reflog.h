/* Gives the host's reflog the entries that a ref got inside, in place of the one entry for berth's
 * move. So `git reflog` finds an amended commit, and `git checkout -` the last branch.
 *
 * git has no command for this, so the file is written. Where that cannot be done safely, as with
 * reftables or after another writer, the one entry stays. */
#pragma once

#include "gitwrite/host.h"
#include "gitwrite/state.h"

/* The size of the log of HEAD or a branch. Take it before the ref is moved. */
gsize reflog_measure(const Host *host, const char *name);

/* `message` is that of berth's own entries after `size`. */
void reflog_replay(const Host *host, const GitState *end, const char *name, gsize size,
                   const char *message);
