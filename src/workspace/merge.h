/* Decides what a workspace is to hold before a command starts. This code does no I/O.
 *
 * Three trees go in: what the workspace holds, the synced list, and what the checkout has now. What
 * the user has changed since the synced list always wins. */
#pragma once

#include "tree/scope.h"
#include "tree/tree.h"

typedef struct {
    const Tree *held;
    const Tree *synced;
    const Tree *host;
    const Scope *scope;
    gboolean is_shared;   /* other runs are at work, so their changes to sources stay */
    gboolean writes_back; /* with `is_shared`: their changes are meant to reach the checkout */
    /* `held` is a snapshot's tree, so no file in it exists only in this checkout. */
    gboolean is_adopted;
    gboolean
        is_replaced;   /* `held` may lack outputs of the synced list; they are brought in again */
    guint32 set_aside; /* the maker whose compiled outputs are dropped, or 0 */
    /* Drop all outputs that the step can make again, not only compiled ones. */
    gboolean set_aside_all;
} MergeInput;

typedef struct {
    /* An entry with FLAG_FRESH is to be written from the checkout, and has the checkout's stat. One
     * with FLAG_REWRITE too is an output that may be older than the sources beside it. */
    Tree *wanted;
    GPtrArray *only_copies; /* the entries of `held` that are dropped and exist nowhere else */
    /* With `writes_back`: the paths at which the user's change replaces a command's. They are not
     * in `only_copies`. */
    GPtrArray *conflicts;
    /* A directory that the user deleted, whose intermediates go too; or NULL. */
    const char *cleaned;
    const char *lost; /* a damaged output that the checkout does not have; or NULL */
} Merge;

Merge merge_trees(const MergeInput *input);
void merge_clear(Merge *merge);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Merge, merge_clear)
