/* Moves bytes from one descriptor to another without ever blocking the launcher's loop. */
#pragma once

#include <poll.h>

#include "sandbox/remap.h"

enum {
    RELAY_TAIL_SIZE = 16 * 1024
};

/* How much a descriptor that is ready takes without blocking. */
typedef enum {
    CAPACITY_UNKNOWN,
    CAPACITY_ALL,      /* a file */
    CAPACITY_ASK,      /* what it can, if the kernel lets a write be told not to wait */
    CAPACITY_PIPE_BUF, /* only that much is certain */
} Capacity;

typedef struct {
    int from;    /* -1 once the input has ended; not owned */
    int to;      /* -1 once a write has failed; not owned */
    int failure; /* the errno with which `to` failed, or 0 */
    Remap remap; /* unused if its `from` is NULL */
    GString *pending;
    gsize written;     /* how much of `pending` has gone out */
    Capacity capacity; /* of `to` */
    gboolean is_busy;  /* `from` has once had more than a read takes */
    GString *tail;     /* gets the last RELAY_TAIL_SIZE bytes or more; not owned, and may be NULL */
} Relay;

void relay_init(Relay *relay, int from, int to, const char *remap_from, const char *remap_to);
void relay_clear(Relay *relay);

/* What the relay is waiting for; the descriptor is -1 if nothing. */
struct pollfd relay_poll(const Relay *relay);

/* Reads or writes once, after poll() has reported what relay_poll() asked for. */
void relay_step(Relay *relay);

/* Passes on all that can be read now, and waits until it is written. */
void relay_drain(Relay *relay);
