#include "sandbox/streams.h"

#include "base/error.h"
#include "base/file.h"

enum {
    ECHO_HOLD_MS = 15,     /* a typed "/" may start the workspace's path, but has to show soon */
    OUTPUT_HOLD_MS = 2000, /* the end of a prompt has to show too */
    FOREGROUND_POLL_MS = 200,
};

static gboolean same_file(int a, int b)
{
    struct stat first, second;
    return fstat(a, &first) == 0 && fstat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

static gboolean add_pipe(Streams *streams, int fd, GError **error)
{
    int *ends = streams->pipes[fd];
    if (pipe2(ends, O_CLOEXEC) < 0 || fcntl(ends[0], F_SETFL, O_NONBLOCK) < 0)
        return error_errno(error, "cannot make a pipe");
    streams->inner[fd] = ends[1];
    streams->relays[fd].from = ends[0];
    return TRUE;
}

gboolean streams_init(Streams *streams, const Launch *launch, GError **error)
{
    const Policy *policy = launch->policy;
    const char *from = launch->remap == REMAP_NEVER ? NULL : launch->workspace;
    *streams = (Streams){.pipes = {{-1, -1}, {-1, -1}, {-1, -1}}, .master = -1};
    terminal_open(&streams->terminal);
    relay_init(&streams->relays[RELAY_KEYBOARD], streams->terminal.keyboard, -1, NULL, NULL);
    relay_init(&streams->relays[RELAY_STDOUT], -1, STDOUT_FILENO, from, policy->checkout);
    relay_init(&streams->relays[RELAY_STDERR], -1, STDERR_FILENO, from, policy->checkout);
    relay_init(&streams->relays[RELAY_SCREEN], -1, streams->terminal.fd, from, policy->checkout);

    for (int fd = 0; fd < 3; fd++) {
        struct stat st;
        if (fstat(fd, &st) == 0 && S_ISDIR(st.st_mode))
            return error_set(
                error, "descriptor %d is a directory, which would lead out of the sandbox", fd);
        streams->inner[fd] = isatty(fd) ? STREAM_TERMINAL : fd;
    }
    if (from && streams->inner[STDERR_FILENO] != STREAM_TERMINAL) {
        if (!add_pipe(streams, STDERR_FILENO, error))
            return FALSE;
        /* After 2>&1, only one pipe keeps the two in order. */
        if (same_file(STDOUT_FILENO, STDERR_FILENO))
            streams->inner[STDOUT_FILENO] = streams->inner[STDERR_FILENO];
    }
    return launch->remap != REMAP_ALWAYS || streams->inner[STDOUT_FILENO] != STDOUT_FILENO ||
           add_pipe(streams, STDOUT_FILENO, error);
}

void streams_keep_tail(Streams *streams, GString *tail)
{
    streams->relays[RELAY_STDERR].tail = streams->relays[RELAY_SCREEN].tail = tail;
}

void streams_drain(Streams *streams)
{
    for (int i = RELAY_STDOUT; i < RELAY_COUNT; i++)
        relay_drain(&streams->relays[i]);
}

void streams_clear(Streams *streams)
{
    streams_close_inner(streams);
    streams_drain(streams);
    terminal_release(&streams->terminal);
    for (int i = 0; i < RELAY_COUNT; i++)
        relay_clear(&streams->relays[i]);
    for (int fd = 0; fd < 3; fd++)
        fd_close(&streams->pipes[fd][0]);
    fd_close(&streams->master);
}

void streams_close_inner(Streams *streams)
{
    for (int fd = 0; fd < 3; fd++)
        fd_close(&streams->pipes[fd][1]);
}

void streams_set_master(Streams *streams, int master)
{
    fcntl(master, F_SETFL, O_NONBLOCK);
    streams->master = streams->relays[RELAY_KEYBOARD].to = streams->relays[RELAY_SCREEN].from =
        master;
}

void streams_take_keyboard(Streams *streams)
{
    terminal_take(&streams->terminal, streams->relays[RELAY_KEYBOARD].pending);
}

int streams_find_failure(const Streams *streams)
{
    for (int i = RELAY_STDOUT; i <= RELAY_STDERR; i++) {
        int failure = streams->relays[i].failure;
        if (failure && failure != EPIPE && failure != ECONNRESET)
            return failure;
    }
    return 0;
}

int streams_prepare(Streams *streams, struct pollfd *fds)
{
    Terminal *terminal = &streams->terminal;
    Relay *screen = &streams->relays[RELAY_SCREEN];
    int timeout = -1;
    if (streams->master >= 0)
        streams_take_keyboard(streams);
    /* `fg` sends no signal to a job that is running. */
    if (terminal->wanted && !terminal->taken)
        timeout = FOREGROUND_POLL_MS;

    if (screen->remap.matched > 0) {
        gboolean echo = streams->shown_at - streams->typed_at < G_USEC_PER_SEC / 10;
        gint64 held = (g_get_monotonic_time() - streams->shown_at) / 1000;
        timeout = (int)MAX((echo ? ECHO_HOLD_MS : OUTPUT_HOLD_MS) - held, 0);
        if (timeout == 0)
            remap_flush(&screen->remap, screen->pending);
    }
    for (int i = 0; i < RELAY_COUNT; i++)
        fds[i] = relay_poll(&streams->relays[i]);
    if (!terminal->taken)
        fds[RELAY_KEYBOARD].fd = -1;
    return timeout;
}

void streams_dispatch(Streams *streams, const struct pollfd *fds)
{
    for (int i = 0; i < RELAY_COUNT; i++)
        if (fds[i].revents)
            relay_step(&streams->relays[i]);
    if (fds[RELAY_KEYBOARD].revents)
        streams->typed_at = g_get_monotonic_time();
    if (fds[RELAY_SCREEN].revents)
        streams->shown_at = g_get_monotonic_time();

    /* When the reader has gone, the command is to notice as it would without berth. */
    for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++)
        if (streams->relays[fd].to < 0)
            fd_close(&streams->pipes[fd][0]);
    if (streams->relays[RELAY_SCREEN].to < 0 && streams->master >= 0) {
        fd_close(&streams->master);
        streams->relays[RELAY_KEYBOARD].to = -1;
    }
}
