/* Publishes a checkout's build on the remote. */
#pragma once

#include "launch/context.h"
#include "store/workspace_dir.h"
#include "workspace/workspace.h"

/* Pushes the workspace's outputs, and takes over the workspace, which is freed before the transfer.
 * Returns what remote_describe() does. `bounded` is as in a Pull. */
json_t *push_workspace(const Context *context, Workspace *workspace, gboolean force,
                       gboolean bounded, GError **error);

/* `berth push`. */
json_t *push_execute(Context *context, gboolean force, GError **error);
