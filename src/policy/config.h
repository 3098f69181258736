/* Reads a config file into settings. docs/configuration.md gives the keys. */
#pragma once

#include "policy/settings.h"

/* A missing file adds nothing. Relative paths in it start from `base`. An error names the file and
 * the line. */
gboolean config_read(const char *file, const char *base, Settings *settings, GError **error);
