/* Hints on what the sandbox kept from a command, or took from it. Each needs evidence.
 *
 * What a failed command's messages show, and what is lost, is told each time. All else is told once
 * in a checkout, as the user may well want it so. */
#pragma once

#include "launch/task.h"

void withheld_mention(const Task *task, const Ending *ending, const Sighting *sighting);
