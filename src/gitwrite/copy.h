/* Makes the private copy of .git that a command may write to: the stand-in's files, with the stash,
 * an unfinished merge, the repository's hooks, and filters that are safe to commit through. */
#pragma once

#include "gitwrite/host.h"
#include "policy/policy.h"
#include "tree/sources.h"

/* Fills the new directory `dir`, and `start` with the same files, to compare it with later. */
gboolean git_copy_make(const Host *host, const Policy *policy, const Sources *sources,
                       const char *dir, const char *start, GError **error);

/* The directory that core.hooksPath names, if the host has it and a run lacks it; else NULL. It is
 * relative if it lies in the checkout. `workspace` is the run's, as berth sees it. */
char *git_copy_find_missing_hooks(const Host *host, const Policy *policy, const char *workspace);
