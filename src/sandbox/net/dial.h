/* Making the far side of a relayed connection. These calls block, so threads make them. */
#pragma once

#include "policy/hosts.h"

/* Connects from the host's network to a name or address that `hosts` allows, or through the host's
 * proxy. Refuses an address that is this machine's or link-local, unless `hosts` grants it too.
 * Sets *is_foreign if only the proxy can resolve the name; if that is set already, the name is not
 * looked up again. */
int dial_host(const GPtrArray *hosts, const char *name, guint16 port, gboolean *is_foreign,
              GError **error);

/* Connects to the host's localhost. */
int dial_local(guint16 port, GError **error);

/* Connects to a server on the loopback of the namespace `inside`, in which the calling thread then
 * stays. */
int dial_inside(int inside, guint16 port);
