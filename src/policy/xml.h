/* Settings in XML, such as Maven's, as JSON.
 *
 * An element with children is an object, and any other is its text. Elements of one name are an
 * array. Attributes and comments are dropped. */
#pragma once

#include "base/json.h"

json_t *xml_parse(const char *text, GError **error);
char *xml_format(json_t *settings);
