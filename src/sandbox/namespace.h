/* The launcher's own namespaces, in which it may mount stages and build sandboxes. */
#pragma once

#include <glib.h>

/* Gives this process a private mount namespace and, unless it is privileged already, a user
 * namespace. Call it before any thread starts, and before opening what is to be mounted. */
gboolean namespace_enter(GError **error);

/* Moves this process into a new user namespace in which it keeps its ids. `proc` is a writable
 * /proc in which the process shows. */
gboolean namespace_enter_user(int proc, GError **error);

gboolean namespace_raise_loopback(GError **error);
