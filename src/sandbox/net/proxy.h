/* The host's HTTP proxy, through which connections are tunnelled with CONNECT. */
#pragma once

#include <glib.h>

typedef struct {
    char *host;
    guint16 port;
    char *credentials; /* in base64, or NULL */
} Proxy;

/* The value of https_proxy. The error does not repeat it, as it may hold a password. */
Proxy *proxy_parse(const char *url, GError **error);
void proxy_free(Proxy *proxy);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Proxy, proxy_free)

/* Whether a value of no_proxy covers a name or an address. */
gboolean proxy_is_bypassed(const char *no_proxy, const char *name, guint16 port);

/* Asks for a tunnel on a connection to the proxy. Reads nothing beyond the proxy's answer. */
gboolean proxy_tunnel(const Proxy *proxy, int fd, const char *name, guint16 port, GError **error);
