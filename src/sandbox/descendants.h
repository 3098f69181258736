/* The processes below this one, which is a subreaper or the first of a PID namespace. */
#pragma once

#include <glib.h>
#include <sys/types.h>

/* Signals each descendant that exists now; SIGCONT follows a SIGTERM. To end them all, repeat until
 * this process has no child. */
void descendants_signal(int number);

/* The names of the descendants that still run, each once, without the process `except`. */
GPtrArray *descendants_name(pid_t except);
