/* Making the far side of a relayed connection. These calls block, so threads make them. */
#pragma once

#include "policy/hosts.h"

/* From the host's network, to a name or address that `hosts` allows, or through the host's proxy.
 * Refuses an address that is this machine's or link-local, unless `hosts` grants it too.
 * Sets *is_foreign if only the proxy can resolve the name; given that, it is not looked up again.
 */
int dial_host(const GPtrArray *hosts, const char *name, guint16 port, gboolean *is_foreign,
              GError **error);

/* To the host's localhost. */
int dial_local(guint16 port, GError **error);

/* To a server on the loopback of the namespace `inside`, in which the calling thread then stays. */
int dial_inside(int inside, guint16 port);
