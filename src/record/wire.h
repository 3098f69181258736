/* Lines of JSON on a socket: between the launcher and the record's server, and between that and
 * `berth record` inside a run. An answer with "error" is a failure. */
#pragma once

#include <sys/un.h>

#include "base/json.h"

#define WIRE_SERVE "serve" /* the argument that makes berth-record a run's server */

enum {
    WIRE_DEVICE = 3 /* the server's descriptor for FUSE */
};

void wire_send(int socket, const json_t *message);
void wire_send_error(int socket, const GError *error);

/* Reads nothing past the line's end. NULL if no whole message comes. */
json_t *wire_receive(int socket);
json_t *wire_receive_answer(int socket, GError **error);

/* Sets `address` to the socket at `path`, however long that is, for as long as the returned
 * descriptor is open. */
int wire_address(const char *path, struct sockaddr_un *address);
