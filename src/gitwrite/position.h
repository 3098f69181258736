/* A checkout's position: HEAD, its branch, the index and an unfinished merge. These move together
 * or not at all, or else `git status` would show changes that nobody made.
 *
 * position_prepare() locks the index, which keeps the host's git from committing or switching. The
 * caller then moves the branch, and position_commit() the rest. */
#pragma once

#include "gitwrite/host.h"
#include "gitwrite/state.h"

typedef struct Position Position;

gboolean position_differs(const GitState *start, const GitState *end);
gboolean position_head_differs(const GitState *start, const GitState *end);
gboolean position_index_differs(const GitState *start, const GitState *end);

/* Fails, and says why, if the host has meanwhile changed something that the command changed too. */
Position *position_prepare(const Host *host, const GitState *start, const GitState *end,
                           GError **error);

/* Puts HEAD on `branch` or, if that is NULL, on the command's last commit. `message` is for the
 * reflog. */
gboolean position_commit(Position *self, const char *branch, const char *message, GError **error);

void position_free(Position *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Position, position_free)

/* For an index that does not move: the id of a new commit with its content, or "" if the command's
 * last commit has the same. `scratch` is a directory of berth's own. */
char *position_save_index(const Host *host, const GitState *start, const GitState *end,
                          const char *scratch, GError **error);
