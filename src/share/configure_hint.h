/* The command that configures a build directory, for a hint. */
#pragma once

#include "share/donor.h"
#include "share/share_request.h"

/* Says what to run, from the share request's directory, to do what the donor's configure step did.
 * A step holds no text of its arguments, so the directories come from its inputs and outputs. */
char *configure_hint(const ShareRequest *share_request, Donor *donor, Step *step);
