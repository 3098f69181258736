#include "policy/hosts.h"

#include <arpa/inet.h>
#include <string.h>

#include "base/error.h"

enum {
    LONGEST_NAME = 253,
    LONGEST_LABEL = 63,
    RANGE_BITS = 112,
};

gboolean ip_parse(const char *text, Ip *ip)
{
    *ip = (Ip){.s6_addr = {[10] = 0xff, [11] = 0xff}};
    return inet_pton(AF_INET, text, &ip->s6_addr[12]) == 1 || inet_pton(AF_INET6, text, ip) == 1;
}

gboolean ip_is_v4(const Ip *ip)
{
    return IN6_IS_ADDR_V4MAPPED(ip);
}

gboolean ip_is_loopback(const Ip *ip)
{
    return ip_is_v4(ip) ? ip->s6_addr[12] == IN_LOOPBACKNET : IN6_IS_ADDR_LOOPBACK(ip);
}

char *ip_format(const Ip *ip)
{
    char text[INET6_ADDRSTRLEN];
    return g_strdup(ip_is_v4(ip) ? inet_ntop(AF_INET, &ip->s6_addr[12], text, sizeof text)
                                 : inet_ntop(AF_INET6, ip, text, sizeof text));
}

gboolean ip_has_prefix(const Ip *ip, const Ip *prefix, guint bits)
{
    guint whole = bits / 8, rest = bits % 8;
    return memcmp(ip, prefix, whole) == 0 &&
           (!rest || (ip->s6_addr[whole] ^ prefix->s6_addr[whole]) >> (8 - rest) == 0);
}

gboolean hosts_parse_port(const char *text, guint16 *port)
{
    guint64 number;
    if (!g_ascii_string_to_unsigned(text, 10, 1, G_MAXUINT16, &number, NULL))
        return FALSE;
    *port = (guint16)number;
    return TRUE;
}

gboolean hosts_is_name(const char *name)
{
    if (strlen(name) > LONGEST_NAME || *name == '-')
        return FALSE;
    for (const char *label = name;;) {
        gsize length = strspn(label, G_CSET_a_2_z G_CSET_DIGITS "-_");
        if (length == 0 || length > LONGEST_LABEL)
            return FALSE;
        /* Resolvers read "127.1" and "0x7f000001" as addresses. */
        if (label[length] != '.')
            return !label[length] && label[strspn(label, G_CSET_DIGITS)] &&
                   !inet_aton(name, &(struct in_addr){0});
        label += length + 1;
    }
}

static gboolean is_usable(const Ip *ip)
{
    Ip v4, v6;
    ip_parse(HOSTS_RANGE_V4, &v4);
    ip_parse(HOSTS_RANGE_V6, &v6);
    if (ip_is_v4(ip))
        return ip->s6_addr[12] != 0 && !IN_MULTICAST(ntohl(ip->s6_addr32[3])) &&
               ip->s6_addr32[3] != INADDR_BROADCAST && !ip_has_prefix(ip, &v4, RANGE_BITS);
    return !IN6_IS_ADDR_UNSPECIFIED(ip) && !IN6_IS_ADDR_MULTICAST(ip) &&
           !IN6_IS_ADDR_LINKLOCAL(ip) && !ip_has_prefix(ip, &v6, RANGE_BITS);
}

static char *read_name(const char *typed, GError **error)
{
    Ip ip;
    if (ip_parse(typed, &ip)) {
        if (is_usable(&ip))
            return ip_format(&ip);
        error_set(error, "berth cannot relay to the address '%s'", typed);
        return NULL;
    }
    gboolean is_wildcard = g_str_has_prefix(typed, "*.");
    const char *rest = typed + (is_wildcard ? 2 : 0);
    g_autofree char *name = g_str_is_ascii(rest)              ? g_ascii_strdown(rest, -1)
                            : g_utf8_validate(rest, -1, NULL) ? g_hostname_to_ascii(rest)
                                                              : NULL;
    if (name && g_str_has_suffix(name, "."))
        name[strlen(name) - 1] = '\0';
    if (name && hosts_is_name(name))
        return g_strconcat(is_wildcard ? "*." : "", name, NULL);
    error_set(error, "'%s' is not a name such as example.com or *.example.com, or an address%s",
              typed, g_str_equal(typed, "*") ? "; --net allows every host" : "");
    return NULL;
}

AllowedHost *allowed_host_parse(const char *text, GError **error)
{
    /* This does not repeat the value, as a URL may hold a password. */
    if (strpbrk(text, "/@")) {
        error_set(error, "write NAME or NAME:PORT, without a scheme, a user, a path or a mask");
        return NULL;
    }
    g_autofree char *copy = g_strstrip(g_strdup(text));
    char *name = copy, *colon = strrchr(copy, ':'), *bracket = strchr(copy, ']');
    if (*copy == '[' && bracket && (!bracket[1] || bracket + 1 == colon)) {
        colon = bracket[1] ? colon : NULL;
        *bracket = '\0';
        name++;
    } else if (colon != strchr(copy, ':')) {
        colon = NULL; /* an IPv6 address */
    }
    g_autoptr(AllowedHost) host = g_new0(AllowedHost, 1);
    if (colon && !hosts_parse_port(colon + 1, &host->port)) {
        error_set(error, "the port in '%s' is not a number from 1 to 65535", text);
        return NULL;
    }
    if (colon)
        *colon = '\0';
    return (host->name = read_name(name, error)) ? g_steal_pointer(&host) : NULL;
}

void allowed_host_free(AllowedHost *host)
{
    g_free(host->name);
    g_free(host->origin);
    g_free(host);
}

guint allowed_host_ports(const AllowedHost *host, guint16 ports[2])
{
    ports[0] = host->port ? host->port : 80;
    ports[1] = host->port ? host->port : 443;
    return host->port ? 1 : 2;
}

gboolean allowed_host_is_local(const AllowedHost *host)
{
    Ip ip;
    return g_str_equal(host->name, HOSTS_LOCAL) ||
           (ip_parse(host->name, &ip) && ip_is_loopback(&ip));
}

static gboolean matches(const char *granted, const char *name)
{
    if (*granted == '*')
        return g_str_has_suffix(name, granted + 1) && hosts_is_name(name);
    if (g_str_equal(granted, HOSTS_LOCAL) &&
        (g_str_equal(name, "127.0.0.1") || g_str_equal(name, "::1")))
        return TRUE;
    return g_str_equal(granted, name);
}

gboolean hosts_allow(const GPtrArray *hosts, const char *name, guint16 port)
{
    for (guint i = 0; i < hosts->len; i++) {
        const AllowedHost *host = hosts->pdata[i];
        guint16 ports[2];
        allowed_host_ports(host, ports);
        if ((!port || port == ports[0] || port == ports[1]) && matches(host->name, name))
            return TRUE;
    }
    return FALSE;
}

char *hosts_format(const char *name, guint16 port)
{
    if (!port)
        return g_strdup(name);
    return strchr(name, ':') ? g_strdup_printf("[%s]:%u", name, port)
                             : g_strdup_printf("%s:%u", name, port);
}

gboolean published_port_parse(const char *text, PublishedPort *published, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(text, ":", 2);
    published->host_port = 0;
    return (parts[0] && hosts_parse_port(parts[parts[1] ? 1 : 0], &published->port) &&
            (!parts[1] || hosts_parse_port(parts[0], &published->host_port))) ||
           error_set(error, "'%s' is not PORT or HOST_PORT:PORT, with numbers from 1 to 65535",
                     text);
}
