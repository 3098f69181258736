/* The way through a run. */
#pragma once

#include "launch/report.h"

/* Runs `argv`, or the user's shell if that is NULL. Sets *exit on failure too. */
gboolean run_execute(Context *context, char *const *argv, Exit *exit, GError **error);
