/* The addresses of package registries, which often hold a token. */
#pragma once

#include "base/json.h"

/* `text`, a setting that may list several addresses, without their user names, passwords and
 * queries. The host stays, so a tool fails there and does not turn to its public registry.
 *
 * A token in a path is replaced, and then *damaged is set. It is known by its looks, by its place
 * in a provider's addresses, or as the value of a token in the environment or in `settings`. Those
 * are the settings of the file that `text` is from, or NULL. */
char *address_strip_secrets(const char *text, json_t *settings, gboolean *damaged);
