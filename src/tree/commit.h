/* Trees from commits, read from raw git objects so that no config, attribute or hook has any
 * effect. In such a tree an entry's hash is its git object id, padded with zeros. */
#pragma once

#include "tree/checkout.h"
#include "tree/tree.h"

/* A repository's git objects, and those of the submodules that it has locally. */
typedef struct {
    const Checkout *checkout;
    char *alternates; /* the submodules' directories of git objects; NULL until one is met */
    guint id_length;  /* in hexadecimal digits */
} GitObjects;

void git_objects_clear(GitObjects *objects);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(GitObjects, git_objects_clear)

/* Starts git with access to all of these git objects. */
Git *git_objects_call(const GitObjects *objects, GitCall call, GError **error);

typedef struct {
    char *id;
    char *tree;
    char *subject;
    gint64 time;
} Commit;

void commit_free(Commit *commit);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Commit, commit_free)

/* Fills in `commit` from git's raw, untrusted `text`. Its id has to be set already. */
void commit_parse(Commit *commit, const char *text);

Commit *commit_find(const Checkout *checkout, const char *revision, GError **error);

/* The ids of the commits in "A..B", oldest first. */
GStrv commit_list_range(const Checkout *checkout, const char *range, GError **error);

typedef struct {
    const GPtrArray *unwanted; /* the paths of the submodules that are to be empty directories */
    GPtrArray *left_out;       /* receives each of `unwanted` that the commit has, once */
    char *missing; /* after a failure: the path of the submodule that is not here, or NULL */
} Submodules;

/* With its submodules. Refuses a tree that could not be written out safely, and names the entry. */
Tree *commit_read_tree(GitObjects *objects, const Commit *commit, Submodules *choice,
                       GError **error);

/* The paths at which two commits differ. */
GPtrArray *commit_list_differences(const Checkout *checkout, const Commit *a, const Commit *b,
                                   GError **error);
