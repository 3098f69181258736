/* The files that a check runs on: the commit's tree, with the user's pins and without denied
 * paths. */
#pragma once

#include "check/check.h"

typedef struct {
    Tree *tree;
    Sources *sources; /* `tree`, with mount points and the stand-in */
} CheckTree;

/* Fills *read, which needs clearing also if this fails. */
gboolean check_tree_read(const Check *check, CheckTree *read, GError **error);
void check_tree_clear(CheckTree *read);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CheckTree, check_tree_clear)
