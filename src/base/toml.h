/* TOML, for the settings of other tools. */
#pragma once

#include "base/json.h"

/* Tables become JSON objects. Numbers and dates become null, as no caller needs their values. */
json_t *toml_parse(const char *text, GError **error);

/* The text of a JSON object of strings, booleans, arrays and objects. Other values are left out. */
char *toml_format(json_t *table);
