#include "sandbox/net/socket.h"

#include <poll.h>

#include "base/file.h"

typedef union {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
} Address;

static socklen_t fill_address(Address *address, const Ip *ip, guint16 port)
{
    if (ip_is_v4(ip)) {
        address->v4 = (struct sockaddr_in){
            .sin_family = AF_INET, .sin_port = htons(port), .sin_addr.s_addr = ip->s6_addr32[3]};
        return sizeof address->v4;
    }
    address->v6 =
        (struct sockaddr_in6){.sin6_family = AF_INET6, .sin6_port = htons(port), .sin6_addr = *ip};
    return sizeof address->v6;
}

guint16 socket_read_address(const struct sockaddr *address, Ip *ip)
{
    Address copy = {0};
    memcpy(&copy, address, address->sa_family == AF_INET ? sizeof copy.v4 : sizeof copy.v6);
    if (address->sa_family != AF_INET) {
        *ip = copy.v6.sin6_addr;
        return ntohs(copy.v6.sin6_port);
    }
    *ip = (Ip){.s6_addr32 = {0, 0, htonl(0xffff), copy.v4.sin_addr.s_addr}};
    return ntohs(copy.v4.sin_port);
}

int socket_listen(int type, const Ip *ip, guint16 port)
{
    const int on = 1;
    Address address;
    socklen_t size = fill_address(&address, ip, port);
    auto_fd int fd = socket(address.any.sa_family, type | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    gboolean is_stream = type == SOCK_STREAM;
    if (fd < 0 || (is_stream && setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) < 0) ||
        (!ip_is_v4(ip) && setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &on, sizeof on) < 0) ||
        bind(fd, &address.any, size) < 0 || (is_stream && listen(fd, SOMAXCONN) < 0))
        return -1;
    return g_steal_fd(&fd);
}

gboolean socket_lacks_family(void)
{
    return errno == EAFNOSUPPORT || errno == EADDRNOTAVAIL;
}

gboolean socket_wait(int fd, short events, int timeout_ms)
{
    int ready = poll(&(struct pollfd){.fd = fd, .events = events}, 1, timeout_ms);
    if (ready == 0)
        errno = ETIMEDOUT;
    return ready > 0;
}

int socket_connect(const Ip *ip, guint16 port, int timeout_ms)
{
    Address address;
    socklen_t size = fill_address(&address, ip, port);
    auto_fd int fd = socket(address.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0 || (connect(fd, &address.any, size) < 0 && errno != EINPROGRESS) ||
        !socket_wait(fd, POLLOUT, timeout_ms))
        return -1;
    int failure = 0;
    getsockopt(fd, SOL_SOCKET, SO_ERROR, &failure, &(socklen_t){sizeof failure});
    errno = failure;
    return failure ? -1 : g_steal_fd(&fd);
}

void socket_reset(int *fd)
{
    if (*fd >= 0)
        setsockopt(*fd, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1},
                   sizeof(struct linger));
    fd_close(fd);
}
