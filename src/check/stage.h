/* The stage of a check, which is thrown away afterwards. */
#pragma once

#include "check/tree.h"

typedef struct {
    char *root; /* of the cold stage */
    SourceLayer *source;
    Workspace *workspace; /* of a warm start */
    WorkspaceView view;
} CheckStage;

/* Fills *stage, which needs clearing also if this fails. `prepared` may be NULL. */
gboolean check_stage_open(const Check *check, const CheckTree *read, const CachedLayer *prepared,
                          CheckStage *stage, GError **error);
void check_stage_clear(CheckStage *stage);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CheckStage, check_stage_clear)
