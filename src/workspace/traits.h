/* Fills in what a step is known by, after a run of it. `has_older_outputs` says that some of its
 * outputs are from before that run. */
#pragma once

#include "workspace/owners.h"
#include "workspace/sole_run.h"

/* Gives it its name and its tool's rules. Returns the tools by whose rules it goes. */
GPtrArray *traits_name(const Owners *owners, Step *step);

/* Its key, its programs and the development packages. */
void traits_note_setting(const SoleRun *sole_run, Step *step, gboolean has_older_outputs);

/* Whether an install has added what no source records. */
void traits_note_special(const Owners *owners, Step *step, gboolean wrote,
                         gboolean has_older_outputs);

/* Sets its identity from its inputs, which are loaded. */
void traits_identify(Step *step);

/* The first flaw stays. Takes over `flaw`. */
void traits_add_flaw(Step *step, char *flaw);
