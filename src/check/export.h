/* Copies to the checkout what a check's flags name. No source is ever overwritten. */
#pragma once

#include "check/check.h"

/* `root` holds the stage's "workspace". After a command that has not `passed`, what is missing is
 * passed over, and a failure is only a warning. */
gboolean check_export(const Check *check, const Tree *tree, const char *root, gboolean passed,
                      GError **error);
