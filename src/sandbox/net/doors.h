/* Doors: the sockets on which the relay is reached, from inside and from the host.
 *
 * Allowed names lead through a pair of virtual interfaces to a second network namespace, where the
 * relay listens. In the command's own namespace, a listener would keep its servers from binding
 * that port. */
#pragma once

#include "policy/policy.h"

/* The interface inside that leads to the relay's namespace. */
#define DOORS_INTERFACE "berth0"

typedef enum {
    DOOR_NAMES,     /* takes DNS queries */
    DOOR_OUT,       /* takes connections to allowed hosts; the address tells which host */
    DOOR_PUBLISHED, /* takes the host's connections to `port` inside */
    DOOR_WATCH,     /* gets a copy of each first packet to an allowed host, whatever its port */
} DoorKind;

typedef struct {
    DoorKind kind;
    int fd;
    guint16 port;
} Door;

typedef struct {
    GArray *all;     /* Door */
    gboolean has_v6; /* allowed names can be reached by IPv6 */
} Doors;

/* Opens the doors for the policy's `hosts`. `inside` is the command's network namespace. */
gboolean doors_open_inside(Doors *doors, const Policy *policy, int inside, GError **error);

/* Opens the doors for the policy's `published`, and puts their ports on the host in `host_ports`. A
 * substitute for a port that is taken follows from `seed`. */
gboolean doors_open_published(Doors *doors, const Policy *policy, const char *seed,
                              guint16 *host_ports, GError **error);

void doors_clear(Doors *doors);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Doors, doors_clear)
