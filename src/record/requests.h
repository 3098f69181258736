/* What `berth record` asks from inside a run: one request for each connection to the run's socket.
 * The content of a write follows its request, up to a shutdown of that direction. */
#pragma once

#include "record/view.h"

typedef struct {
    View *view;
    const GPtrArray *writable; /* domains */
    const char *render;        /* the rendered directory, or NULL under FUSE */
} Desk;

/* The server's side. Closes `connection`, and holds the view's mutex only for moments: the content
 * may be coming from the view itself. */
void requests_answer(const Desk *desk, int connection);

/* The client's side. `content` is a descriptor, or -1. */
json_t *requests_send(const char *socket_path, const json_t *request, int content, GError **error);
