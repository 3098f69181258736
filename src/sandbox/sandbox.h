/* Runs a command under a policy, with any back end.
 *
 *   launcher -- init (PID 1 or a subreaper, in its own session) -- the job: the command's process
 * group
 *
 * The caller has called sandbox_enter(), and has no thread but the Network's. */
#pragma once

#include "sandbox/launch.h"

/* Enters the launcher's own namespaces, if the back end has any. */
gboolean sandbox_enter(const Backend *backend, GError **error);

/* NULL if the command gets no network of its own. */
Network *sandbox_start_network(const Settings *settings);

/* Returns when every process inside has ended. Signals that would end the launcher go to the job
 * instead, and stay blocked afterwards, so that the caller can finish its work. */
gboolean sandbox_execute(const Launch *launch, Ending *ending, GError **error);

/* Taking the namespaces down is slow, so init holds on to them until the launcher has exited. A
 * launcher that goes on to further runs calls this to release them and to unblock the signals. */
void sandbox_release(Ending *ending);
