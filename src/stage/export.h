/* Copies outputs from a stage to the host. */
#pragma once

#include "stage/stage.h"
#include "tree/scope.h"

/* Copies `path` of the workspace to the same place in the checkout, but for the sources below it:
 * the checkout's own may be newer. */
gboolean export_to_checkout(const Stage *stage, const Scope *scope, const char *path,
                            const char *checkout, GError **error);

/* Copies `path` to `destination`, or into it if that is a directory. */
gboolean export_to(const Stage *stage, const char *path, const char *destination, GError **error);
