/* The seccomp filter. generate_filter.c says what it refuses. */
#pragma once

#include <glib.h>

/* Needs no_new_privs. */
gboolean filter_install(GError **error);

/* Adds what has to be refused for want of namespaces, or of a newer Landlock. */
gboolean filter_install_in_place(gboolean online, GError **error);
