/* The command's standard streams, and the launcher's end of those that it relays. */
#pragma once

#include "sandbox/launch.h"
#include "sandbox/relay.h"
#include "sandbox/terminal.h"

enum {
    STREAM_TERMINAL = -2 /* in `inner`: the job's own terminal */
};

typedef enum {
    RELAY_KEYBOARD,
    RELAY_STDOUT,
    RELAY_STDERR,
    RELAY_SCREEN,
    RELAY_COUNT,
} RelayIndex;

typedef struct {
    int inner[3];    /* what the command gets */
    int pipes[3][2]; /* by stream */
    int master;
    Terminal terminal;
    Relay relays[RELAY_COUNT];
    gint64 typed_at; /* monotonic microseconds */
    gint64 shown_at;
} Streams;

/* Call streams_clear() even if this fails. */
gboolean streams_init(Streams *streams, const Launch *launch, GError **error);

/* Keeps the last output of stderr and the terminal in `tail`, with its paths unmapped. */
void streams_keep_tail(Streams *streams, GString *tail);

/* Passes on what is left, and restores the terminal. */
void streams_clear(Streams *streams);

/* In the launcher, once init has its copies. */
void streams_close_inner(Streams *streams);
void streams_set_master(Streams *streams, int master);

/* Starts to carry keystrokes to the job, if it wants them and the launcher may read them. */
void streams_take_keyboard(Streams *streams);

/* The errno with which output was lost while its reader was still there, or 0. */
int streams_find_failure(const Streams *streams);

/* Fills RELAY_COUNT entries, and returns how long poll() may wait, in milliseconds or -1. */
int streams_prepare(Streams *streams, struct pollfd *fds);
void streams_dispatch(Streams *streams, const struct pollfd *fds);

/* Shows what the job has written so far. */
void streams_drain(Streams *streams);
