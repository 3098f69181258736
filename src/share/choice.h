/* What a run starts from: the checkout's own workspace, and the steps that it adopts. */
#pragma once

#include "share/donor.h"
#include "share/share_request.h"

typedef struct {
    Donor *donor;
    Step *step;     /* a copy of the donor's, with its inputs */
    guint distance; /* the inputs that differ */
    gboolean keeps_results;
} Adoption;

typedef struct {
    Manifest *manifest; /* the checkout's own draft or snapshot; NULL if it has none to use */
    Tree *tree;         /* that of `manifest` */
    gboolean continues; /* it is the workspace as it stands */
    gboolean sets_aside;

    GPtrArray *adoptions;
    GHashTable *pending; /* with adoptions: see share/pending.h */
    Donor *floor;        /* with neither: the snapshot whose sources serve, or NULL */
    GHashTable *donors;  /* owns them all, by holder */

    json_t *passed_over; /* see reasons_add(); the most telling first */
    char *shortfall;     /* why the command's step starts from nothing, or NULL */
    char *advice;        /* what did not fit unasked, and the command to run; or NULL */
} Choice;

/* Sets the wish's summary, for a choice that was made by other means. */
void choice_summarize(ShareRequest *share_request, const Choice *choice);

/* Why the checkout's own workspace cannot be used, or MISS_NONE. */
Miss choice_check_own(const ShareRequest *share_request, const Manifest *own);

/* Whether the run may go on with the checkout's own outputs. */
gboolean choice_may_continue(const ShareRequest *share_request, const Manifest *own);

/* The step of `own` that the command is about to run again, or NULL. */
Step *choice_find_own(const ShareRequest *share_request, const Manifest *own);

/* Whether that has run with other build variables or programs, and would not notice. */
gboolean choice_sets_aside(ShareRequest *share_request, const Manifest *own);

/* Whether the checkout lacks something that a remote might have. */
gboolean choice_wants_more(const Choice *choice, const ShareRequest *share_request);

/* A cold start, with nothing considered. */
Choice *choice_new(void);
void choice_free(Choice *choice);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Choice, choice_free)
