/* The addresses of package registries, which often hold a token. */
#pragma once

#include <glib.h>

/* `text`, a setting that may list several addresses, without their user names, passwords and
 * queries. A part of a path that looks like a token is replaced, and then *damaged is set. The host
 * stays, so a tool fails there and does not turn to its public registry. */
char *address_strip_secrets(const char *text, gboolean *damaged);
