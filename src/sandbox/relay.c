#include "sandbox/relay.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
    READ_SIZE = 64 * 1024, /* what a new pipe holds */
    BUSY_PIPE_SIZE = 4 * READ_SIZE,
};

void relay_init(Relay *relay, int from, int to, const char *remap_from, const char *remap_to)
{
    *relay = (Relay){.from = from,
                     .to = to,
                     .remap = {.from = remap_from, .to = remap_to},
                     .pending = g_string_new(NULL)};
}

void relay_clear(Relay *relay)
{
    g_string_free(relay->pending, TRUE);
}

struct pollfd relay_poll(const Relay *relay)
{
    if (relay->pending->len > 0)
        return (struct pollfd){.fd = relay->to, .events = POLLOUT};
    return (struct pollfd){.fd = relay->to < 0 ? -1 : relay->from, .events = POLLIN};
}

/* O_NONBLOCK is not for berth to set: other processes share the descriptor's flags. */
static gssize write_without_blocking(Relay *relay, char *data, gsize size)
{
    struct stat st;
    if (size > PIPE_BUF && relay->capacity == CAPACITY_UNKNOWN)
        relay->capacity =
            fstat(relay->to, &st) == 0 && S_ISREG(st.st_mode) ? CAPACITY_ALL : CAPACITY_ASK;
    if (size > PIPE_BUF && relay->capacity == CAPACITY_ASK) {
        gssize n = pwritev2(relay->to, &(struct iovec){.iov_base = data, .iov_len = size}, 1, -1,
                            RWF_NOWAIT);
        if (n >= 0 || errno == EPIPE || errno == ECONNRESET)
            return n;
        if (errno != EAGAIN)
            relay->capacity = CAPACITY_PIPE_BUF;
    }
    return write(relay->to, data, relay->capacity == CAPACITY_ALL ? size : MIN(size, PIPE_BUF));
}

static void write_some(Relay *relay)
{
    gsize left = relay->pending->len - relay->written;
    gssize n = write_without_blocking(relay, relay->pending->str + relay->written, left);
    if (n < 0 && errno != EAGAIN && errno != EINTR) {
        relay->failure = errno;
        relay->to = -1;
        n = (gssize)left;
    }
    relay->written += (gsize)MAX(n, 0);
    if (relay->written == relay->pending->len) {
        g_string_truncate(relay->pending, 0);
        relay->written = 0;
    }
}

static void add_to_tail(GString *tail, const char *data, gsize size)
{
    if (size >= RELAY_TAIL_SIZE) {
        g_string_truncate(tail, 0);
        data += size - RELAY_TAIL_SIZE;
        size = RELAY_TAIL_SIZE;
    } else if (tail->len > 2 * (gsize)RELAY_TAIL_SIZE) {
        g_string_erase(tail, 0, (gssize)tail->len - RELAY_TAIL_SIZE);
    }
    g_string_append_len(tail, data, (gssize)size);
}

/* FALSE if there was nothing to read. */
static gboolean read_some(Relay *relay)
{
    char buffer[READ_SIZE];
    gssize n = read(relay->from, buffer, sizeof buffer);
    /* A larger pipe lets the command write on meanwhile. Not every run gets one, as the kernel
     * limits what a user's pipes hold together. */
    if (n == READ_SIZE && !relay->is_busy) {
        relay->is_busy = TRUE;
        fcntl(relay->from, F_SETPIPE_SZ, BUSY_PIPE_SIZE);
    }
    if (n > 0 && relay->tail)
        add_to_tail(relay->tail, buffer, (gsize)n);
    if (n > 0 && relay->remap.from)
        remap_feed(&relay->remap, buffer, (gsize)n, relay->pending);
    else if (n > 0)
        g_string_append_len(relay->pending, buffer, n);
    else if (n == 0 || (errno != EAGAIN && errno != EINTR))
        relay->from = -1;
    return n > 0;
}

void relay_step(Relay *relay)
{
    if (relay->pending->len > 0)
        write_some(relay);
    else
        read_some(relay);
}

void relay_drain(Relay *relay)
{
    for (gboolean more = TRUE; more && relay->to >= 0;) {
        more = relay->from >= 0 && read_some(relay);
        if (!more && relay->remap.matched > 0)
            remap_flush(&relay->remap, relay->pending);
        while (relay->pending->len > 0) {
            poll(&(struct pollfd){.fd = relay->to, .events = POLLOUT}, 1, -1);
            write_some(relay);
        }
    }
}
