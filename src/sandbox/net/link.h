/* A Link is one relayed connection: two sockets, and the data on its way between them. */
#pragma once

#include <glib.h>
#include <poll.h>

/* The pipe through which every link splices. It is empty between calls. One serves them all
 * because the kernel shrinks all of a user's new pipes once that user holds many. */
typedef struct {
    int ends[2];
    int size;
} Conduit;

gboolean conduit_open(Conduit *conduit);

typedef struct Link Link;

/* Takes over both sockets. `inner` leads to the command. */
Link *link_new(int inner, int outer);

/* If either side broke off, the other sees a reset. */
void link_free(Link *link);

void link_prepare(const Link *link, struct pollfd fds[2]);

/* FALSE once both directions have ended. */
gboolean link_dispatch(Link *link, const struct pollfd fds[2], const Conduit *conduit);

/* Whether all that the command sent has been passed on, with its end. */
gboolean link_has_delivered(const Link *link);
