/* What to tell the user of how a command ended. */
#pragma once

#include "launch/task.h"

void advice_give(const Task *task, const Ending *ending, const Sighting *sighting);
