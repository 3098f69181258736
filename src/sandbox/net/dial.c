#include "sandbox/net/dial.h"

#include <linux/rtnetlink.h>
#include <netdb.h>
#include <resolv.h>
#include <sched.h>

#include "base/error.h"
#include "base/file.h"
#include "sandbox/net/names.h"
#include "sandbox/net/netlink.h"
#include "sandbox/net/proxy.h"
#include "sandbox/net/socket.h"

enum {
    LAST_ATTEMPT_MS = 60000,
    QUICK_ATTEMPT_MS = 500, /* so that a family that is routed but dead holds up no client */
};

/* Returns an array of Ip, best first, with IPv4 and IPv6 alternating. */
static GArray *resolve(const char *name, GError **error)
{
    struct addrinfo *found = NULL;
    int failure = getaddrinfo(name, NULL, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    if (failure) {
        error_set(error, "the host cannot resolve '%s': %s", name, gai_strerror(failure));
        return NULL;
    }
    GArray *ips = g_array_new(FALSE, FALSE, sizeof(Ip));
    guint others = 0;
    for (const struct addrinfo *one = found; one; one = one->ai_next) {
        Ip ip;
        socket_read_address(one->ai_addr, &ip);
        guint place = one->ai_family == found->ai_family ? ips->len : 2 * others++ + 1;
        g_array_insert_val(ips, MIN(place, ips->len), ip);
    }
    freeaddrinfo(found);
    return ips;
}

/* What is wrong with an address that a name led to, or NULL. */
static const char *find_fault(const Ip *ip)
{
    const guchar *v4 = &ip->s6_addr[12];
    if (ip_is_loopback(ip))
        return "a loopback address";
    if (ip_is_v4(ip) ? v4[0] == 0 : IN6_IS_ADDR_UNSPECIFIED(ip))
        return "an unspecified address";
    if (ip_is_v4(ip) ? v4[0] == 169 && v4[1] == 254 : IN6_IS_ADDR_LINKLOCAL(ip))
        return "a link-local address";
    int route = netlink_find_route(ip);
    /* These errors say that there is no route, or one that drops packets. A proxy may still have
     * one. */
    if (route < 0)
        return errno == ENETUNREACH || errno == EHOSTUNREACH || errno == EACCES ||
                       errno == EINVAL || errno == EOPNOTSUPP
                   ? NULL
                   : "an address whose route cannot be checked";
    return route == RTN_UNICAST ? NULL : "an address of this machine";
}

/* Drops the addresses that are refused. It is an error if none is left. */
static gboolean check(const GPtrArray *hosts, GArray *ips, guint16 port, GError **error)
{
    g_autofree char *why = NULL;
    for (guint i = ips->len; i-- > 0;) {
        g_autofree char *text = ip_format(&g_array_index(ips, Ip, i));
        const char *fault =
            hosts_allow(hosts, text, port) ? NULL : find_fault(&g_array_index(ips, Ip, i));
        if (!fault)
            continue;
        g_autofree char *grant = hosts_format(text, port);
        g_autoptr(AllowedHost) possible = allowed_host_parse(grant, NULL);
        g_free(why);
        why = g_strdup_printf("it resolves to %s, %s%s%s", text, fault,
                              possible ? "; if that is meant, add --allow-host " : "",
                              possible ? grant : "");
        g_array_remove_index(ips, i);
    }
    return ips->len > 0 || error_set(error, "%s", why);
}

/* Gives each address a short attempt, then gives a long one to those that only timed out. */
static int connect_to_any(GArray *ips, guint16 port)
{
    g_autoptr(GArray) slow = g_array_new(FALSE, FALSE, sizeof(Ip));
    int fd = -1;
    for (guint i = 0; fd < 0 && i < ips->len; i++) {
        const Ip *ip = &g_array_index(ips, Ip, i);
        fd = socket_connect(ip, port, ips->len > 1 ? QUICK_ATTEMPT_MS : LAST_ATTEMPT_MS);
        if (fd < 0 && errno == ETIMEDOUT && ips->len > 1)
            g_array_append_val(slow, *ip);
    }
    for (guint i = 0; fd < 0 && i < slow->len; i++)
        fd = socket_connect(&g_array_index(slow, Ip, i), port, LAST_ATTEMPT_MS / (int)slow->len);
    return fd;
}

static const char *read_variable(const char *name, const char *other)
{
    const char *value = g_getenv(name);
    value = value && *value ? value : g_getenv(other);
    return value ? value : "";
}

static int dial_through(const char *url, const char *name, guint16 port, GError **error)
{
    g_autoptr(Proxy) proxy = proxy_parse(url, error);
    g_autoptr(GArray) ips = proxy ? resolve(proxy->host, error) : NULL;
    auto_fd int fd = ips ? connect_to_any(ips, proxy->port) : -1;
    if (ips && fd < 0)
        error_errno(error, "cannot reach the proxy '%s'", proxy->host);
    return fd >= 0 && proxy_tunnel(proxy, fd, name, port, error) ? g_steal_fd(&fd) : -1;
}

/* Behind a proxy, the host's name servers may never answer. The setting is the thread's own. */
static GArray *resolve_briefly(const char *name)
{
    if (res_init() == 0)
        _res.retrans = _res.retry = 1;
    return resolve(name, NULL);
}

/* The proxy resolves the name again, so it is not given a name that has any refused address. */
static gboolean has_fault(const GArray *ips)
{
    for (guint i = 0; i < ips->len; i++)
        if (find_fault(&g_array_index(ips, Ip, i)))
            return TRUE;
    return FALSE;
}

int dial_host(const GPtrArray *hosts, const char *name, guint16 port, gboolean *is_foreign,
              GError **error)
{
    const char *url = read_variable("https_proxy", "HTTPS_PROXY");
    gboolean has_proxy =
        *url && !proxy_is_bypassed(read_variable("no_proxy", "NO_PROXY"), name, port);
    g_autoptr(GArray) ips = !has_proxy    ? resolve(name, error)
                            : *is_foreign ? NULL
                                          : resolve_briefly(name);
    *is_foreign = has_proxy && !ips;
    if (has_proxy && (!ips || !has_fault(ips)))
        return dial_through(url, name, port, error);
    if (!ips || !check(hosts, ips, port, error))
        return -1;
    int fd = connect_to_any(ips, port);
    if (fd < 0)
        error_set(error, "%s", g_strerror(errno));
    return fd;
}

static int dial_loopback(const char *const *addresses, guint16 port)
{
    int fd = -1, failure = 0;
    for (; fd < 0 && *addresses; addresses++) {
        Ip ip;
        ip_parse(*addresses, &ip);
        fd = socket_connect(&ip, port, LAST_ATTEMPT_MS);
        failure = failure ? failure : errno;
    }
    errno = failure;
    return fd;
}

int dial_local(guint16 port, GError **error)
{
    int fd = dial_loopback((const char *[]){"127.0.0.1", "::1", NULL}, port);
    if (fd < 0)
        error_set(error, "%s", g_strerror(errno));
    return fd;
}

int dial_inside(int inside, guint16 port)
{
    Ip v4 = names_address(TRUE, NAMES_COMMAND), v6 = names_address(FALSE, NAMES_COMMAND);
    g_autofree char *own_v4 = ip_format(&v4);
    g_autofree char *own_v6 = ip_format(&v6);
    /* The third is what the host name inside resolves to. */
    const char *const addresses[] = {"127.0.0.1", "::1", "127.0.1.1", own_v4, own_v6, NULL};
    return setns(inside, CLONE_NEWNET) < 0 ? -1 : dial_loopback(addresses, port);
}
