#include "sandbox/net/doors.h"

#include <linux/filter.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <sched.h>
#include <sys/ioctl.h>

#include "base/error.h"
#include "base/file.h"
#include "sandbox/net/names.h"
#include "sandbox/net/netlink.h"
#include "sandbox/net/socket.h"

enum {
    LOOPBACK_INDEX = 1,
    /* With equal indices, the kernel may take a second to notice that the link is up. */
    INSIDE_INDEX = 100,
    OUTSIDE_INDEX = 101,
    LINK_WAIT_MS = 3000,
    DNS_PORT = 53,
    /* Below the ports that the kernel gives to clients. */
    FIRST_SUBSTITUTE = 20000,
    SUBSTITUTES = 12000,
    SUBSTITUTE_TRIES = 200,
};

static gboolean add(Doors *doors, DoorKind kind, int fd, guint16 port)
{
    if (fd >= 0)
        g_array_append_val(doors->all, ((Door){.kind = kind, .fd = fd, .port = port}));
    return fd >= 0;
}

static int listen_at(int type, const char *address, guint16 port)
{
    Ip ip;
    ip_parse(address, &ip);
    return socket_listen(type, &ip, port);
}

/* Grants may overlap, and nobody else has a socket in these namespaces yet. */
static gboolean add_way_out(Doors *doors, const AllowedHost *host, const char *address)
{
    guint16 ports[2];
    for (guint i = 0, count = allowed_host_ports(host, ports); i < count; i++)
        if (!add(doors, DOOR_OUT, listen_at(SOCK_STREAM, address, ports[i]), ports[i]) &&
            errno != EADDRINUSE && !socket_lacks_family())
            return FALSE;
    return TRUE;
}

static gboolean open_local(Doors *doors, const GPtrArray *hosts)
{
    for (guint i = 0; i < hosts->len; i++) {
        const AllowedHost *host = hosts->pdata[i];
        if (g_str_equal(host->name, HOSTS_LOCAL)
                ? !add_way_out(doors, host, "127.0.0.1") || !add_way_out(doors, host, "::1")
                : allowed_host_is_local(host) && !add_way_out(doors, host, host->name))
            return FALSE;
    }
    return hosts->len == 0 ||
           add(doors, DOOR_NAMES, listen_at(SOCK_DGRAM, "127.0.0.1", DNS_PORT), 0);
}

/* An interface drops what it is given until the kernel has noticed that its link is up. */
static gboolean wait_for_link(void)
{
    auto_fd int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    struct ifreq request = {.ifr_name = DOORS_INTERFACE};
    for (int tries = 0; tries < LINK_WAIT_MS * 10; tries++) {
        if (ioctl(fd, SIOCGIFFLAGS, &request) < 0)
            return FALSE;
        if (request.ifr_flags & IFF_RUNNING)
            return TRUE;
        g_usleep(100);
    }
    errno = ETIMEDOUT;
    return FALSE;
}

/* The routes to the addresses that are granted as such. */
static gboolean route_addresses(const Doors *doors, const GPtrArray *hosts, int index, guchar type)
{
    for (guint i = 0; i < hosts->len; i++) {
        Ip ip;
        if (ip_parse(((AllowedHost *)hosts->pdata[i])->name, &ip) && !ip_is_loopback(&ip) &&
            (ip_is_v4(&ip) || doors->has_v6) && !netlink_add_route(index, &ip, 128, type))
            return FALSE;
    }
    return TRUE;
}

static gboolean set_up_inside(Doors *doors, const GPtrArray *hosts)
{
    Ip v4 = names_address(TRUE, NAMES_COMMAND), v6 = names_address(FALSE, NAMES_COMMAND);
    if (!netlink_set_up(INSIDE_INDEX) || !wait_for_link() ||
        !netlink_add_address(INSIDE_INDEX, &v4, NAMES_RANGE_BITS))
        return FALSE;
    doors->has_v6 = netlink_add_address(INSIDE_INDEX, &v6, NAMES_RANGE_BITS);
    return route_addresses(doors, hosts, INSIDE_INDEX, RTN_UNICAST);
}

static gboolean route_range(gboolean is_v4)
{
    Ip range = names_address(is_v4, 0), command = names_address(is_v4, NAMES_COMMAND);
    return netlink_add_route(LOOPBACK_INDEX, &range, NAMES_RANGE_BITS, RTN_LOCAL) &&
           netlink_add_route(OUTSIDE_INDEX, &command, 128, RTN_UNICAST);
}

/* Passes the TCP packets of either family that have only SYN set, and no options of IP. */
static int open_watch(void)
{
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_B | BPF_ABS, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 0x45, 0, 4),
        BPF_STMT(BPF_LD | BPF_B | BPF_ABS, 9),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, IPPROTO_TCP, 0, 8),
        BPF_STMT(BPF_LD | BPF_B | BPF_ABS, 20 + 13),
        BPF_STMT(BPF_JMP | BPF_JA, 3),
        BPF_STMT(BPF_LD | BPF_B | BPF_ABS, 6),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, IPPROTO_TCP, 0, 4),
        BPF_STMT(BPF_LD | BPF_B | BPF_ABS, 40 + 13),
        BPF_STMT(BPF_ALU | BPF_AND | BPF_K, TH_SYN | TH_ACK | TH_RST),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, TH_SYN, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, 64),
        BPF_STMT(BPF_RET | BPF_K, 0),
    };
    struct sock_fprog program = {.len = G_N_ELEMENTS(code), .filter = code};
    struct sockaddr_ll place = {
        .sll_family = AF_PACKET, .sll_protocol = htons(ETH_P_ALL), .sll_ifindex = OUTSIDE_INDEX};
    auto_fd int fd = socket(AF_PACKET, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &program, sizeof program) < 0 ||
        bind(fd, (struct sockaddr *)&place, sizeof place) < 0)
        return -1;
    return g_steal_fd(&fd);
}

static gboolean set_up_outside(Doors *doors, const GPtrArray *hosts)
{
    if (!wait_for_link() || !route_range(TRUE) || (doors->has_v6 && !route_range(FALSE)) ||
        !route_addresses(doors, hosts, LOOPBACK_INDEX, RTN_LOCAL))
        return FALSE;
    for (guint i = 0; i < hosts->len; i++)
        if (!allowed_host_is_local(hosts->pdata[i]) &&
            (!add_way_out(doors, hosts->pdata[i], "0.0.0.0") ||
             !add_way_out(doors, hosts->pdata[i], "::")))
            return FALSE;
    add(doors, DOOR_WATCH, open_watch(), 0); /* this door is only needed for a hint */
    return TRUE;
}

/* The new namespace lives as long as a socket in it. */
static gboolean open_remote(Doors *doors, const GPtrArray *hosts, int inside, GError **error)
{
    auto_fd int outside =
        unshare(CLONE_NEWNET) < 0 ? -1 : open("/proc/thread-self/ns/net", O_RDONLY | O_CLOEXEC);
    if (outside < 0)
        return error_errno(error, "cannot create a network namespace for --allow-host");
    if (!netlink_add_pair(DOORS_INTERFACE, OUTSIDE_INDEX, inside, INSIDE_INDEX))
        return error_errno(error, "--allow-host needs the kernel's module 'veth'");
    return (netlink_set_up(LOOPBACK_INDEX) && netlink_set_up(OUTSIDE_INDEX) &&
            setns(inside, CLONE_NEWNET) == 0 && set_up_inside(doors, hosts) &&
            setns(outside, CLONE_NEWNET) == 0 && set_up_outside(doors, hosts)) ||
           error_errno(error, "cannot set up the network for --allow-host");
}

typedef struct {
    Doors *doors;
    const GPtrArray *hosts;
    int inside;
    GError *error;
} Opening;

/* Runs in a thread, as there is no way back to the host's namespace. */
static gpointer open_inside(gpointer data)
{
    Opening *self = data;
    if (setns(self->inside, CLONE_NEWNET) < 0 || !open_local(self->doors, self->hosts)) {
        error_errno(&self->error, "cannot listen in the run's network");
        return NULL;
    }
    /* Lets a server inside take port 80 or 443. Only this namespace is changed. */
    auto_fd int low = open("/proc/sys/net/ipv4/ip_unprivileged_port_start", O_WRONLY | O_CLOEXEC);
    if (low >= 0)
        fd_write_all(low, "0", 1);
    gboolean has_remote = FALSE;
    for (guint i = 0; i < self->hosts->len; i++)
        has_remote |= !allowed_host_is_local(self->hosts->pdata[i]);
    if (has_remote)
        open_remote(self->doors, self->hosts, self->inside, &self->error);
    return NULL;
}

gboolean doors_open_inside(Doors *doors, const Policy *policy, int inside, GError **error)
{
    Opening opening = {.doors = doors, .hosts = policy->hosts, .inside = inside};
    pthread_t thread;
    if ((errno = pthread_create(&thread, NULL, open_inside, &opening)))
        return error_errno(error, "cannot start a thread");
    pthread_join(thread, NULL);
    if (opening.error)
        g_propagate_error(error, opening.error);
    return !opening.error;
}

/* Binds both IPv4 and IPv6 or neither, or "localhost" could lead a browser to another server. */
static gboolean publish_at(Doors *doors, guint16 host_port, guint16 port)
{
    auto_fd int v4 = listen_at(SOCK_STREAM, "127.0.0.1", host_port);
    return v4 >= 0 &&
           (add(doors, DOOR_PUBLISHED, listen_at(SOCK_STREAM, "::1", host_port), port) ||
            socket_lacks_family()) &&
           add(doors, DOOR_PUBLISHED, g_steal_fd(&v4), port);
}

/* A port that is granted to the command would lead back into it. */
static gboolean is_granted(const Policy *policy, guint16 port)
{
    return hosts_allow(policy->hosts, "127.0.0.1", port) || hosts_allow(policy->hosts, "::1", port);
}

static guint16 publish_anywhere(Doors *doors, const Policy *policy, guint16 port, const char *seed)
{
    g_autofree char *text = g_strdup_printf("%u %s", port, seed);
    guint16 candidate = port;
    for (guint tries = 0; tries < SUBSTITUTE_TRIES; tries++) {
        if (!is_granted(policy, candidate) && publish_at(doors, candidate, port))
            return candidate;
        candidate = (guint16)(FIRST_SUBSTITUTE + (g_str_hash(text) + tries) % SUBSTITUTES);
    }
    return 0;
}

gboolean doors_open_published(Doors *doors, const Policy *policy, const char *seed,
                              guint16 *host_ports, GError **error)
{
    const PublishedPort *all = (PublishedPort *)(void *)policy->published->data;
    for (guint i = 0; i < policy->published->len; i++)
        if ((host_ports[i] = all[i].host_port) && !publish_at(doors, host_ports[i], all[i].port))
            return error_errno(error, "cannot publish port %u (%s) at localhost:%u", all[i].port,
                               all[i].origin, host_ports[i]);
    for (guint i = 0; i < policy->published->len; i++)
        if (!host_ports[i] && !(host_ports[i] = publish_anywhere(doors, policy, all[i].port, seed)))
            return error_errno(error, "cannot publish port %u (%s)", all[i].port, all[i].origin);
    return TRUE;
}

void doors_clear(Doors *doors)
{
    for (guint i = 0; i < doors->all->len; i++)
        close(g_array_index(doors->all, Door, i).fd);
    g_array_unref(doors->all);
}
