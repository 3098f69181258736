/* Hints on what the sandbox kept from a command, or took from it. Each needs evidence.
 *
 * Hints from a failed command's messages, and hints about lost files, are given each time. Other
 * hints are given once in a checkout, as the user may have meant it that way. */
#pragma once

#include "launch/task.h"

/* Before a command with a network: warns of a project's own registries that git ignores. */
void withheld_mention_registries(const Task *task);

void withheld_mention(const Task *task, const Ending *ending, const Sighting *sighting);
