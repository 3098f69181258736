#include "sandbox/net/link.h"

#include <netinet/tcp.h>

#include "base/file.h"
#include "sandbox/net/socket.h"

enum {
    CONDUIT_SIZE = 256 * 1024,
    INNER = 0,
    OUTER = 1,
};

/* The data from one socket to the other. */
typedef struct {
    char *held; /* data that the other socket could not take yet, or NULL */
    gsize size;
    gsize sent;
    gboolean ended;
} Flow;

struct Link {
    int fds[2];
    Flow flows[2]; /* by their source */
    gboolean broken;
};

gboolean conduit_open(Conduit *conduit)
{
    if (pipe2(conduit->ends, O_CLOEXEC | O_NONBLOCK) < 0)
        return FALSE;
    fcntl(conduit->ends[0], F_SETPIPE_SZ, CONDUIT_SIZE);
    return (conduit->size = fcntl(conduit->ends[0], F_GETPIPE_SZ)) > 0;
}

Link *link_new(int inner, int outer)
{
    Link *link = g_new(Link, 1);
    *link = (Link){.fds = {[INNER] = inner, [OUTER] = outer}};
    /* The two ends have already chosen when to send, and their keep-alives stop here. */
    for (int side = 0; side < 2; side++)
        setsockopt(link->fds[side], IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    setsockopt(outer, SOL_SOCKET, SO_KEEPALIVE, &(int){1}, sizeof(int));
    setsockopt(outer, IPPROTO_TCP, TCP_KEEPIDLE, &(int){60}, sizeof(int));
    return link;
}

void link_free(Link *link)
{
    for (int side = 0; side < 2; side++) {
        (link->broken || !link->flows[!side].ended ? socket_reset : fd_close)(&link->fds[side]);
        g_free(link->flows[side].held);
    }
    g_free(link);
}

void link_prepare(const Link *link, struct pollfd fds[2])
{
    for (int side = 0; side < 2; side++) {
        const Flow *from = &link->flows[side], *to = &link->flows[!side];
        short events = (short)((from->ended || from->held ? 0 : POLLIN) | (to->held ? POLLOUT : 0));
        fds[side] = (struct pollfd){.fd = events ? link->fds[side] : -1, .events = events};
    }
}

/* The other direction goes on, since an answer may have come before the reset. */
static void send_held(Link *link, int side)
{
    Flow *flow = &link->flows[side];
    gssize sent =
        send(link->fds[!side], flow->held + flow->sent, flow->size - flow->sent, MSG_NOSIGNAL);
    if (sent < 0 && errno != EAGAIN)
        link->broken = flow->ended = TRUE;
    flow->sent += (gsize)MAX(sent, 0);
    if (flow->ended || flow->sent == flow->size)
        g_clear_pointer(&flow->held, g_free);
}

static gssize hold(Flow *flow, int fd, gsize most)
{
    g_autofree char *data = g_malloc(most);
    gssize size = read(fd, data, most);
    if (size > 0)
        *flow = (Flow){.held = g_steal_pointer(&data), .size = (gsize)size};
    return size;
}

/* FALSE if the source was reset. */
static gboolean move(Link *link, int side, const Conduit *conduit)
{
    Flow *flow = &link->flows[side];
    int from = link->fds[side], to = link->fds[!side];
    gssize size =
        splice(from, NULL, conduit->ends[1], NULL, (gsize)conduit->size, SPLICE_F_NONBLOCK);
    if (size > 0) {
        gssize sent = splice(conduit->ends[0], NULL, to, NULL, (gsize)size, SPLICE_F_NONBLOCK);
        link->broken |= sent < 0 && errno != EAGAIN;
        if (sent < size)
            hold(flow, conduit->ends[0], (gsize)(size - MAX(sent, 0)));
        return TRUE;
    }
    /* splice() also stops at a byte of urgent data, which read() passes over. */
    if (size == 0 || errno == EAGAIN)
        size = hold(flow, from, 1);
    if (size == 0) {
        flow->ended = TRUE;
        if (link->broken)
            return FALSE;
        shutdown(to, SHUT_WR);
    }
    return size >= 0 || errno == EAGAIN;
}

gboolean link_dispatch(Link *link, const struct pollfd fds[2], const Conduit *conduit)
{
    for (int side = 0; side < 2; side++) {
        const Flow *flow = &link->flows[side];
        if (flow->held && fds[!side].revents & ~POLLIN) {
            send_held(link, side);
        } else if (!flow->held && !flow->ended && fds[side].revents & ~POLLOUT &&
                   !move(link, side, conduit)) {
            link->broken = TRUE;
            return FALSE;
        }
    }
    return !link->flows[INNER].ended || !link->flows[OUTER].ended;
}

gboolean link_has_delivered(const Link *link)
{
    return link->flows[INNER].ended;
}
