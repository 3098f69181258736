/* What a run starts from: the checkout's own workspace, and the steps that it adopts. */
#pragma once

#include "share/donor.h"
#include "share/share_request.h"

typedef struct {
    Donor *donor;
    Step *step;     /* a copy of the donor's, with its inputs */
    guint distance; /* how many inputs differ */
    gboolean keeps_results;
} Adoption;

typedef struct {
    Manifest *manifest; /* the checkout's own draft or snapshot; NULL if it has none to use */
    Tree *tree;         /* the tree of `manifest` */
    gboolean continues; /* `manifest` is the workspace as it stands now */
    gboolean sets_aside;

    GPtrArray *adoptions;
    GHashTable *pending; /* with adoptions: see share/pending.h */
    Donor *floor;        /* without manifest or adoptions: supplies the sources; or NULL */
    GHashTable *donors;  /* owns every Donor, by holder */

    json_t *passed_over; /* see reasons_add(); the most telling first */
    char *shortfall;     /* why the command's step starts from nothing, or NULL */
    char *advice;        /* which step could not be adopted unasked, and what to run; or NULL */
} Choice;

/* Sets the share request's summary, for a choice that decide_start() did not make. */
void choice_summarize(ShareRequest *share_request, const Choice *choice);

/* Why the checkout's own workspace cannot be used, or MISS_NONE. */
Miss choice_check_own(const ShareRequest *share_request, const Manifest *own);

/* Whether the run may go on with the checkout's own outputs. */
gboolean choice_may_continue(const ShareRequest *share_request, const Manifest *own);

/* The step of `own` that the command is about to run again, or NULL. */
Step *choice_find_own(const ShareRequest *share_request, const Manifest *own);

/* Whether that step ran with other build variables or programs, and its tool would not notice. Its
 * compiled outputs then have to be dropped. */
gboolean choice_sets_aside(ShareRequest *share_request, const Manifest *own);

/* Whether the checkout lacks something that a remote might have. */
gboolean choice_wants_more(const Choice *choice, const ShareRequest *share_request);

/* A cold start, with nothing considered. */
Choice *choice_new(void);
void choice_free(Choice *choice);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Choice, choice_free)
