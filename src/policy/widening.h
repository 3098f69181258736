/* Which settings of a repository's config give a run more than it would have without them. */
#pragma once

#include "policy/settings.h"
#include "tree/checkout.h"

/* Each string is "KEY: VALUE" with paths resolved, so that it changes when a symlink in the
 * repository is pointed elsewhere, and not from one worktree to the next. */
typedef struct {
    GPtrArray *grants;
    GPtrArray *origins; /* of each grant */
    GPtrArray *guards;  /* settings that narrow the grants, whose removal must be noticed */
    char *whole;        /* a hash of all the settings, those for checks too */
} Widening;

char *widening_describe(const Setting *setting, const Checkout *checkout);

/* Whether one of the settings in `repository` gives more than those in `user` do. */
gboolean widening_judge(const Setting *setting, const Settings *repository, const Settings *user,
                        const Checkout *checkout, gboolean *widens, GError **error);

Widening *widening_find(const Settings *repository, const Settings *user, const Checkout *checkout,
                        GError **error);
void widening_free(Widening *widening);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Widening, widening_free)

/* Whether the config in the directory `workspace` lacks a restriction of the one in `checkout`, or
 * names another project. A command must not be able to loosen a later run or check that way. */
gboolean widening_loosens_config(const char *checkout, const char *workspace);
