/* The one way in which a command is launched: for a run, a live run, a trial or a check. */
#pragma once

#include "launch/task.h"

/* Runs the command, and fills in its part of `report`. Tells the user if the program could not
 * start, or a limit was hit. Sets *launched on failure too. */
gboolean launch_task(const Task *task, Report *report, Launched *launched, GError **error);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Launched, launched_clear)

/* The directory in a project's or checkout's volume that a RULE_DOWNLOADS is about. */
char *launch_find_downloads(const Store *store, const Rule *rule, gboolean shared, GError **error);

/* The rule's seed, or NULL. If the seed would have to be copied, it is used only for a tree with
 * one of the tool's project files. */
const char *launch_find_seed(const Task *task, const Rule *rule);
