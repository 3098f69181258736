/* The grants of --allow-host and --publish: how they are written, and what they match. */
#pragma once

#include <glib.h>
#include <netinet/in.h>

/* The addresses that stand for allowed names inside. Both ranges are reserved, and never routed. */
#define HOSTS_RANGE_V4 "198.18.0.0"
#define HOSTS_RANGE_V6 "fd62:6572:7468::"
#define HOSTS_LOCAL "localhost"

/* An address of either family. IPv4 is kept in its mapped form, so each address has one value. */
typedef struct in6_addr Ip;

gboolean ip_parse(const char *text, Ip *ip);
char *ip_format(const Ip *ip);
gboolean ip_is_v4(const Ip *ip);
gboolean ip_is_loopback(const Ip *ip);
/* Whether the first `bits` of the 128 are equal. */
gboolean ip_has_prefix(const Ip *ip, const Ip *prefix, guint bits);

typedef struct {
    char *name;   /* in lower case; "*.NAME"; or an address as ip_format() writes it */
    guint16 port; /* 0 for 80 and 443 */
    char *origin;
} AllowedHost;

AllowedHost *allowed_host_parse(const char *text, GError **error);
void allowed_host_free(AllowedHost *host);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(AllowedHost, allowed_host_free)

/* Fills in the ports that `host` grants, and returns their number. */
guint allowed_host_ports(const AllowedHost *host, guint16 ports[2]);

/* Whether `host` is "localhost" or a loopback address, which keep their meaning inside. */
gboolean allowed_host_is_local(const AllowedHost *host);

/* Whether `name` has only labels of small letters, digits, '-' and '_', and is no number. */
gboolean hosts_is_name(const char *name);

/* Whether one of `hosts` grants a name or a formatted address: on `port`, or for 0 on any. */
gboolean hosts_allow(const GPtrArray *hosts, const char *name, guint16 port);

/* "NAME", "NAME:PORT" or "[ADDRESS]:PORT", as --allow-host takes it. */
char *hosts_format(const char *name, guint16 port);

gboolean hosts_parse_port(const char *text, guint16 *port);

typedef struct {
    guint16 host_port; /* 0 if berth is to choose */
    guint16 port;
    char *origin;
} PublishedPort;

/* Leaves `origin` alone. */
gboolean published_port_parse(const char *text, PublishedPort *published, GError **error);
