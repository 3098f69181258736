/* The syntax of ~/.aws/config and ~/.aws/credentials. GKeyFile cannot read it: indented lines
 * belong to the setting above them. */
#pragma once

#include "base/json.h"

/* A JSON object of sections, in the file's order. Each maps names in lower case to strings or, for
 * nested settings, to JSON objects of strings. A missing file has no sections. No error quotes a
 * line, as it may hold a secret. */
json_t *aws_file_read(const char *path, GError **error);
