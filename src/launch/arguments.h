/* Turns the command that the user typed into the one that runs inside. */
#pragma once

#include "launch/context.h"

/* The command as it is to run: the user's shell if `typed` is NULL, and with the workspace's path
 * in place of the checkout's. */
GStrv arguments_for_run(const Context *context, char *const *typed);

/* The descriptors, as ints, of the caller's pipes that the arguments name as /dev/fd/N or
 * /proc/self/fd/N. The standard streams are not among them. */
GArray *arguments_find_pipes(char *const *argv);

/* Whether the command can read from any of these pipes. */
gboolean arguments_feed_command(const GArray *pipes);

/* Fails if the arguments name a pipe. For a command that is started again, or judges a commit. */
gboolean arguments_refuse_pipes(char *const *argv, GError **error);
