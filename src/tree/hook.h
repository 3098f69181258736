/* The pre-push hook. */
#pragma once

#include "tree/checkout.h"

/* `command` is shell text. Returns the file that was written; an existing one is left alone. */
char *hook_install(const Checkout *checkout, const char *command, GError **error);
