/* After the command: write back, export, and keep the stage. */
#pragma once

#include "run/run.h"

gboolean finish_stage(Run *run, GError **error);
