/* The contents of data/presets/. A missing key is an empty list. */
#pragma once

#include <glib.h>

GStrv presets_groups(void);
GStrv presets_list(const char *group, const char *key);
/* NULL if the key is missing. */
char *presets_text(const char *group, const char *key);
gboolean presets_list_has(const char *group, const char *key, const char *item);
