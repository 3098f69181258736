/* Assigns each output that a run has changed to the step that owns it. */
#pragma once

#include "share/request.h"
#include "workspace/collect.h"

typedef struct {
    Stage *stage;
    const Effects *effects;
    const Request *request; /* NULL if it is unclear which command made the changes */
    const GPtrArray *tools; /* the tools that the command ran */

    /* Set by owners_assign(). A step that the call has added has no name yet. */
    GPtrArray *writers;      /* the steps that have written something */
    GPtrArray *reconfigured; /* the configure steps whose files a build has rewritten */
    GPtrArray *caches;       /* the directories of the caches in the workspace */
    gboolean has_withheld;   /* the request's step has made a private result other than a log */
    gboolean has_private;    /* STEP_OTHER has got something that a tool would not make again */
} Owners;

/* The line of the request's own step, or NULL if it is never shared. */
const char *owners_find_line(const Owners *self);

void owners_assign(Owners *self);
void owners_clear(Owners *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Owners, owners_clear)

/* Notes that something other than the step has changed or removed one of its outputs. */
void owners_spoil(Step *step);
