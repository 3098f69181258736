/* Puts a Ruling into words, for `berth explain`. */
#pragma once

#include "share/rule.h"

/* Sets *part to the name that the report gives to this kind of reason. */
char *reasons_describe(const Ruling *ruling, const Candidate *candidate, const Adopter *adopter,
                       const char **part);

/* Adds a JSON object with "snapshot", "checkout", "step", "part" and "reason". `id` and `step` may
 * be NULL. */
void reasons_add(json_t *passed_over, const char *id, const char *checkout, const char *step,
                 const char *part, const char *reason);
void reasons_add_ruling(json_t *passed_over, const Ruling *ruling, const Candidate *candidate,
                        const Adopter *adopter);
