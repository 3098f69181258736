/* A checkout: a working directory and, if it has one, its git repository.
 *
 * The repository is found by reading .git, not by running git, which would double the start-up
 * time of a live run. A submodule is a Checkout of its own. */
#pragma once

#include "tree/git.h"

#define CONFIG_NAME "berth.yaml"
#define JUJUTSU_DIR ".jj" /* another program's repository, and so no source */

typedef struct {
    char *root;       /* resolved */
    char *git_dir;    /* NULL without git */
    char *common_dir; /* what the worktrees of one repository share */
    /* Without git: an empty repository, so that git can still apply .gitignore. The owner of the
     * store sets this before any function below that runs git. */
    char *empty_git_dir;
    gboolean bare; /* if so, the root is the repository itself */
    /* In one of the repository's hooks; see hook_state.h. */
    char *hook_index;        /* or NULL */
    GPtrArray *hook_objects; /* NULL without git */
} Checkout;

/* The checkout that the resolved directory `dir` lies in. Without git, that is the nearest
 * directory with a config, or else `dir` itself. */
Checkout *checkout_find(const char *dir, GError **error);

/* The git checkout whose root is `root`, or NULL. */
Checkout *checkout_open(const char *root);

/* `root` is an open descriptor of the checkout's root. If the checkout or its repository has been
 * moved, returns it with their present paths; otherwise NULL. */
Checkout *checkout_find_moved(const Checkout *checkout, int root);

void checkout_free(Checkout *checkout);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Checkout, checkout_free)

/* Starts git with the index and the git objects that a hook was given. `call.dir` defaults to the
 * root. */
Git *checkout_call_git(const Checkout *checkout, GitCall call, GError **error);

/* Starts git on the checkout. `work_tree`, if not NULL, is shown to git in place of the root. */
Git *checkout_start_git(const Checkout *checkout, const char *work_tree, const char *const *args,
                        const GString *input, GError **error);
GBytes *checkout_run_git(const Checkout *checkout, const char *const *args, int max_status,
                         GError **error);

/* Sets *found to whether a source lies at or below `path`. */
gboolean checkout_has_sources(const Checkout *checkout, const char *path, gboolean *found,
                              GError **error);

/* A path that git finds changed or untracked; "" if there is none. `suspect` (may be NULL) is asked
 * about first, which spares git the whole tree if that path has changed. */
char *checkout_find_uncommitted(const Checkout *checkout, const char *suspect, GError **error);

/* A path with an edit that git has been told to overlook, by skip-worktree or assume-unchanged; ""
 * if there is none. */
char *checkout_find_overlooked(const Checkout *checkout, GError **error);

/* The text that names the checkout's project. *lasting tells whether it holds for as long as the
 * repository exists, and so may be remembered. For a shallow clone, *verbatim is the same text with
 * the credentials of the origin's URL left in; otherwise it is NULL. */
char *checkout_identify_project(const Checkout *checkout, gboolean *lasting, char **verbatim,
                                GError **error);

/* The resolved directories of git objects: the repository's own, a hook's, then those it borrows
 * from. */
GPtrArray *checkout_object_dirs(const Checkout *checkout);

/* The roots, relative to this one, of the submodules that are checked out, at any depth. */
GPtrArray *checkout_submodules(const Checkout *checkout);
