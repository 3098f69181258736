/* Fills in a step's name, fingerprint and identity after it has run. `has_older_outputs` says that
 * some of its outputs are from before that run. */
#pragma once

#include "workspace/owners.h"
#include "workspace/sole_run.h"

/* Gives the step its name and its tool's rules. Returns the tools whose rules apply. */
GPtrArray *traits_name(const Owners *owners, Step *step);

/* Notes the step's fingerprint, its programs and the development packages. */
void traits_note_setting(const SoleRun *sole_run, Step *step, gboolean has_older_outputs);

/* Notes whether an install has added a package that no source file lists. */
void traits_note_special(const Owners *owners, Step *step, gboolean wrote,
                         gboolean has_older_outputs);

/* Sets the step's identity from its inputs, which have to be loaded. */
void traits_identify(Step *step);

/* Sets the step's flaw, unless it has one. Takes over `flaw`. */
void traits_add_flaw(Step *step, char *flaw);
