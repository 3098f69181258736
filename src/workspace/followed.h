/* Tells which of a step's inputs its tools would notice a change in. */
#pragma once

#include "workspace/stage.h"

typedef struct Followed Followed;

/* `tools` are groups of the presets. In a script, each tool follows only its own kinds of file. */
Followed *followed_new(const Stage *stage, const Step *step, const GPtrArray *tools,
                       gboolean is_script);
void followed_free(Followed *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Followed, followed_free)

/* Whether the tools follow `input`. Dependency files that the run has just written count. */
gboolean followed_has(const Followed *self, const Entry *input);
gboolean followed_has_all(const Followed *self);
