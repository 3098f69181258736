/* --git-write: a run's private copy of .git, from its making to what the host gets of it.
 *
 * The copy lies in the store, outside the workspace, and is mounted over the stand-in. A run calls
 * git_write_start(), launches its command with git_write_dir(), and then calls git_write_observe()
 * and, once the files have been written back, git_write_finish(). A copy that is not finished
 * stays, and a later run's git_write_recover() saves what it holds. */
#pragma once

#include "base/observer.h"
#include "policy/policy.h"
#include "sandbox/sighting.h"
#include "store/store.h"
#include "tree/sources.h"

typedef struct GitWrite GitWrite;

typedef struct {
    const Store *store;
    const Checkout *checkout;
    Observer *observer;
} GitWriteContext;

/* Every run calls this. It only lists one directory, unless there are unfinished copies. */
void git_write_recover(const GitWriteContext *context);

/* `workspace` is the run's tree, as berth sees it. */
GitWrite *git_write_start(const GitWriteContext *context, const char *run, const Policy *policy,
                          const Sources *sources, const char *workspace, GError **error);

const char *git_write_dir(const GitWrite *self);

/* Adds what the command has to see of the host, beside what the stand-in needs. */
void git_write_add_rules(const GitWrite *self, GPtrArray *rules);

/* Notes in `sighting` whether the command opened HEAD. If HEAD was ever at another commit, then
 * sets *head to an id that no commit has, so that no step counts as made from the starting
 * commit. */
void git_write_observe(GitWrite *self, Sighting *sighting, const char **head);

/* Moves what may move, saves the rest, and tells the user. If `hold` is not NULL, it says why
 * nothing may move, and everything is saved. Returns the report's field, and clears *is_complete if
 * something failed or, without `hold`, if something that usually moves did not. `checkout` is the
 * context's, at its present path. */
json_t *git_write_finish(GitWrite *self, const Checkout *checkout, const char *hold,
                         gboolean *is_complete);

void git_write_free(GitWrite *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GitWrite, git_write_free)
