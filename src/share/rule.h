/* The rule by which a step is adopted, as a pure function. docs/sharing.md gives it in words. */
#pragma once

#include "share/inputs.h"
#include "share/request.h"
#include "store/manifest.h"

typedef enum {
    MISS_NONE,
    /* 1: the step that is about to run, as it succeeded */
    MISS_NEVER_SHARED,
    MISS_FINGERPRINT,
    MISS_SPECIAL,
    MISS_FAILED,
    MISS_CHANGED,
    /* 2: programs and packages */
    MISS_PROGRAM,
    MISS_SYSTEM,
    /* 3: inputs */
    MISS_INPUT,
    MISS_PRIVATE_INPUT,
    MISS_ADDED,
    MISS_STALE_RESULTS,
    /* 4: history */
    MISS_HISTORY,
    /* 5: what is here already */
    MISS_REPLACES,
    MISS_READ_HERE,
    /* 6: the snapshot as a whole */
    MISS_NO_SHARE,
    MISS_REAL_PATHS,
    MISS_RESET,
    MISS_DENY,
    MISS_LABEL,
    MISS_SIGNATURE,
    MISS_CLOCK,
    MISS_DAMAGED,
} Miss;

typedef struct {
    const Manifest *snapshot;
    const Step *step; /* NULL asks only whether the snapshot may be a floor */
    const Tree *tree; /* the snapshot's; with it, the step's inputs have been loaded */
} Candidate;

/* The checkout that would adopt. */
typedef struct {
    const Request *request; /* NULL if the command does not ask for this step */
    const json_t *fingerprint;
    const json_t *programs; /* what the names of the step's programs lead to */
    const char *system;
    const char *checkout_id; /* NULL to allow only what any checkout may adopt */
    gint64 reset_at;         /* the checkout's own snapshots count from this time on */
    gint64 project_reset_at; /* all other snapshots count from this time on */
    gint64 now;
    const GPtrArray *denied;
    const GPtrArray *trusted;
    const Clearance *clearance;
    Findings here;             /* the inputs of its steps have been loaded, or are lost */
    GHashTable *pending;       /* the paths whose change another of its steps has yet to see */
    gboolean is_setting_aside; /* the same step's compiled outputs here are dropped in any case */
} Adopter;

typedef struct {
    Miss miss;
    const char *part;    /* the part of the fingerprint, for MISS_FINGERPRINT */
    const char *subject; /* the input, program, variable or glob that it is about; or NULL */
    guint distance;      /* how many inputs differ */
    gboolean keeps_results;
} Ruling;

/* Without an adopter, says whether anyone could adopt the step. Without the candidate's tree, skips
 * the conditions that depend on files. */
Ruling rule_judge(const Candidate *candidate, const Adopter *adopter);

/* Whether an adoption brings this entry of the candidate's tree. */
gboolean rule_brings(const Step *step, gboolean keeps_results, const Entry *entry);
/* Whether `theirs` may take the place of `mine`. If not, and the rule holds, `mine` stays. */
gboolean rule_replaces(const Step *step, const Entry *theirs, const Entry *mine);
