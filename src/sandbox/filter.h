/* The seccomp filter. generate_filter.c says what it refuses. */
#pragma once

#include <glib.h>

#include "sandbox/trapped.h"

/* Needs no_new_privs. */
gboolean filter_install(GError **error);

/* Like filter_install(), and also traps the calls of trapped.h. Returns the listener that reports
 * them, or -1 with nothing installed: a tree of processes can have only one listener. */
int filter_install_listening(gboolean has_overlay);

/* Whether this process is confined by a run. No variable can feign or hide that. */
gboolean filter_is_installed(void);

/* The call that a listener was told of. */
Trapped filter_identify(unsigned architecture, int number);

/* Adds a filter for the calls that have to be refused without namespaces, or with an old
 * Landlock. */
gboolean filter_install_in_place(gboolean online, GError **error);
