#include "sandbox/relay.h"

#include <errno.h>
#include <limits.h>
#include <unistd.h>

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

static void write_some(Relay *relay)
{
    /* A pipe that is ready takes this much at once. */
    gssize n = write(relay->to, relay->pending->str, MIN(relay->pending->len, PIPE_BUF));
    if (n < 0 && errno != EAGAIN && errno != EINTR) {
        relay->failure = errno;
        relay->to = -1;
        n = (gssize)relay->pending->len;
    }
    g_string_erase(relay->pending, 0, MAX(n, 0));
}

static void add_to_tail(GString *tail, const char *data, gsize size)
{
    if (tail->len > 2 * (gsize)RELAY_TAIL_SIZE)
        g_string_erase(tail, 0, (gssize)tail->len - RELAY_TAIL_SIZE);
    g_string_append_len(tail, data, (gssize)size);
}

/* FALSE if there was nothing to read. */
static gboolean read_some(Relay *relay)
{
    char buffer[4 * PIPE_BUF];
    gssize n = read(relay->from, buffer, sizeof buffer);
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
