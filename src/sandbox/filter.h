/* The seccomp filter. generate_filter.c says what it refuses. */
#pragma once

#include <glib.h>

/* Needs no_new_privs. */
gboolean filter_install(GError **error);
