/* What to tell the user of how a command ended. */
#pragma once

#include "run/job.h"

void advice_give(const Job *job, const Ending *ending);
