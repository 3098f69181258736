/* Init's end of the seccomp listener. A process that makes a trapped call waits until init has
 * looked at it; the call then goes on unchanged. So the listener confines nothing, and a run works
 * without one.
 *
 * A signal whose handler lacks SA_RESTART makes a trapped call fail with EINTR, if it comes before
 * init has received the call. Nothing tells init of that, so trap as little as possible.
 *
 * To trap another call, add it to trapped.h and generate_filter.c, and serve it in listener.c. Init
 * serves nothing until command_start() returns, which is after the command's own execve(). */
#pragma once

#include <poll.h>

#include "sandbox/launch.h"

/* Call once, for the descriptor from filter_install_listening(). */
void listener_tune(int listener);

/* Serves one call if poll() found one in `revents`. Closes the listener, and sets it to -1, when no
 * process is left that could make any. `programs` is as in programs.h. */
void listener_serve(int *listener, short revents, const Launch *launch, GHashTable **programs);
