/* Sockets by Ip and port. Each is close-on-exec and does not block; failures set errno. */
#pragma once

#include "policy/hosts.h"

/* A bound socket of `type`. A stream socket listens. */
int socket_listen(int type, const Ip *ip, guint16 port);

/* Whether errno says that this machine has no IPv6. */
gboolean socket_lacks_family(void);

int socket_connect(const Ip *ip, guint16 port, int timeout_ms);

/* Waits for poll() events. ETIMEDOUT if none come. */
gboolean socket_wait(int fd, short events, int timeout_ms);

/* Closes *fd so that its peer sees a reset, not the end of the data. */
void socket_reset(int *fd);

/* Returns the port. */
guint16 socket_read_address(const struct sockaddr *address, Ip *ip);
