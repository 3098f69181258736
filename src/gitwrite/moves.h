/* Decides, for each thing that a command changed in its private copy, whether it moves on the host
 * or is saved under refs/berth/RUN/, and does that. The git objects are on the host already. */
#pragma once

#include "base/json.h"
#include "gitwrite/host.h"
#include "gitwrite/state.h"

/* What became of a private copy. The first three are as in the report. */
typedef struct {
    json_t *moved;
    json_t *saved;
    GPtrArray *dropped;
    GPtrArray *warnings;
    gboolean has_position; /* the host's HEAD and index are as the command left them */
    gboolean is_complete;  /* everything that usually moves has moved */
} GitOutcome;

GitOutcome git_outcome_new(void);
void git_outcome_clear(GitOutcome *outcome);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(GitOutcome, git_outcome_clear)

typedef struct {
    const Host *host;
    const GitState *start;
    const GitState *end;
    const char *run;
    const char *scratch; /* the repository that git_objects_gather() has made */
    const char *hold;    /* why nothing may move, or NULL */
    /* With `hold`: the git objects were refused as a whole, so each ref's are taken as it is
     * saved. */
    gboolean is_salvage;
} Moves;

gboolean moves_apply(const Moves *moves, GitOutcome *outcome, GError **error);
