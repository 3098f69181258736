#include "sandbox/net/netlink.h"

#include <linux/rtnetlink.h>
#include <linux/veth.h>
#include <net/if.h>

#include "base/file.h"

enum {
    V4_OFFSET_BITS = 96,
    LARGEST_MTU = 65535,
};

typedef struct {
    struct nlmsghdr header;
    guchar body[1024];
} Packet;

static void append(Packet *packet, const void *data, gsize size)
{
    g_assert(packet->header.nlmsg_len + NLMSG_ALIGN(size) <= sizeof *packet);
    if (size)
        memcpy((guchar *)packet + packet->header.nlmsg_len, data, size);
    packet->header.nlmsg_len += NLMSG_ALIGN((guint32)size);
}

static void begin(Packet *packet, guint16 type, guint16 flags, const void *head, gsize size)
{
    *packet = (Packet){.header = {.nlmsg_len = NLMSG_HDRLEN,
                                  .nlmsg_type = type,
                                  .nlmsg_flags = NLM_F_REQUEST | flags}};
    append(packet, head, size);
}

/* Appends an attribute. Returns its offset, for end_nest(). */
static guint32 add(Packet *packet, guint16 type, const void *data, gsize size)
{
    guint32 offset = packet->header.nlmsg_len;
    append(packet, &(struct rtattr){.rta_len = (guint16)RTA_LENGTH(size), .rta_type = type},
           sizeof(struct rtattr));
    append(packet, data, size);
    return offset;
}

static void end_nest(Packet *packet, guint32 offset)
{
    guint16 length = (guint16)(packet->header.nlmsg_len - offset);
    memcpy((guchar *)packet + offset, &length, sizeof length);
}

static void add_ip(Packet *packet, guint16 type, const Ip *ip)
{
    gsize skipped = ip_is_v4(ip) ? V4_OFFSET_BITS / 8 : 0;
    add(packet, type, ip->s6_addr + skipped, sizeof *ip - skipped);
}

static guchar family_of(const Ip *ip)
{
    return ip_is_v4(ip) ? AF_INET : AF_INET6;
}

static guchar prefix_of(const Ip *ip, guint bits)
{
    return (guchar)(ip_is_v4(ip) ? bits - V4_OFFSET_BITS : bits);
}

/* Replaces the request with the kernel's answer. */
static gboolean ask(Packet *packet)
{
    auto_fd int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);
    if (fd < 0 || send(fd, packet, packet->header.nlmsg_len, 0) < 0 ||
        recv(fd, packet, sizeof *packet, 0) < 0)
        return FALSE;
    int failure = 0;
    if (packet->header.nlmsg_type == NLMSG_ERROR)
        memcpy(&failure, packet->body, sizeof failure);
    errno = -failure;
    return !failure;
}

/* Without ARP, a frame goes to the sender's own hardware address, so both ends have the same. */
static void describe_end(Packet *packet, const char *name)
{
    static const guchar hardware[] = {0x02, 'b', 'e', 'r', 't', 'h'};
    add(packet, IFLA_IFNAME, name, strlen(name) + 1);
    add(packet, IFLA_ADDRESS, hardware, sizeof hardware);
    add(packet, IFLA_MTU, &(guint32){LARGEST_MTU}, sizeof(guint32));
}

gboolean netlink_add_pair(const char *name, int index, int other, int other_index)
{
    struct ifinfomsg link = {.ifi_index = index, .ifi_flags = IFF_NOARP, .ifi_change = IFF_NOARP};
    Packet packet;
    begin(&packet, RTM_NEWLINK, NLM_F_ACK | NLM_F_CREATE | NLM_F_EXCL, &link, sizeof link);
    describe_end(&packet, name);
    guint32 info = add(&packet, IFLA_LINKINFO, NULL, 0);
    add(&packet, IFLA_INFO_KIND, "veth", sizeof "veth");
    guint32 data = add(&packet, IFLA_INFO_DATA, NULL, 0);
    link.ifi_index = other_index;
    guint32 peer = add(&packet, VETH_INFO_PEER, &link, sizeof link);
    describe_end(&packet, name);
    add(&packet, IFLA_NET_NS_FD, &other, sizeof other);
    end_nest(&packet, peer);
    end_nest(&packet, data);
    end_nest(&packet, info);
    return ask(&packet);
}

gboolean netlink_set_up(int index)
{
    struct ifinfomsg link = {.ifi_index = index, .ifi_flags = IFF_UP, .ifi_change = IFF_UP};
    Packet packet;
    begin(&packet, RTM_NEWLINK, NLM_F_ACK, &link, sizeof link);
    return ask(&packet);
}

gboolean netlink_add_address(int index, const Ip *ip, guint bits)
{
    struct ifaddrmsg address = {.ifa_family = family_of(ip),
                                .ifa_prefixlen = prefix_of(ip, bits),
                                .ifa_flags = IFA_F_NODAD,
                                .ifa_index = (guint32)index};
    Packet packet;
    begin(&packet, RTM_NEWADDR, NLM_F_ACK | NLM_F_CREATE, &address, sizeof address);
    add_ip(&packet, IFA_LOCAL, ip);
    return ask(&packet);
}

gboolean netlink_add_route(int index, const Ip *ip, guint bits, guchar type)
{
    struct rtmsg route = {.rtm_family = family_of(ip),
                          .rtm_dst_len = prefix_of(ip, bits),
                          .rtm_table = RT_TABLE_MAIN,
                          .rtm_protocol = RTPROT_STATIC,
                          .rtm_scope = type == RTN_LOCAL ? RT_SCOPE_HOST : RT_SCOPE_LINK,
                          .rtm_type = type};
    Packet packet;
    begin(&packet, RTM_NEWROUTE, NLM_F_ACK | NLM_F_CREATE | NLM_F_REPLACE, &route, sizeof route);
    add_ip(&packet, RTA_DST, ip);
    add(&packet, RTA_OIF, &index, sizeof index);
    return ask(&packet);
}

int netlink_find_route(const Ip *ip)
{
    struct rtmsg route = {.rtm_family = family_of(ip), .rtm_dst_len = prefix_of(ip, 128)};
    Packet packet;
    begin(&packet, RTM_GETROUTE, 0, &route, sizeof route);
    add_ip(&packet, RTA_DST, ip);
    if (!ask(&packet))
        return -1;
    memcpy(&route, packet.body, sizeof route);
    return route.rtm_type;
}
