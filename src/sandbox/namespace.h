/* The launcher's own namespaces, in which it may mount stages and build sandboxes. */
#pragma once

#include <glib.h>

/* Appears in every error that is caused by forbidden namespaces. The cures follow it. */
#define NAMESPACE_NEED "; berth needs unprivileged user namespaces"

/* Gives this process a private mount namespace and, unless it is privileged already, a user
 * namespace. Call it before any thread starts, and before opening what is to be mounted. */
gboolean namespace_enter(GError **error);

/* Moves this process into a new user namespace in which it keeps its ids. `proc` is a writable
 * /proc in which the process shows. */
gboolean namespace_enter_user(int proc, GError **error);

/* Tries namespace_enter() in a child. Where it fails half way, a process is left without its ids.
 */
gboolean namespace_is_available(void);

/* Enters the namespaces if they are allowed. For work that runs no command, and can do without
 * them. */
void namespace_enter_if_possible(void);

/* A network namespace that holds only a loopback interface. It takes the kernel longer to make than
 * all the rest of a sandbox, so a thread makes it while the launcher does other things. */
typedef struct Network Network;

/* Call after namespace_enter(). */
Network *network_start(void);

/* Waits for the thread, and returns a descriptor for setns() that the Network keeps. */
int network_wait(Network *network, GError **error);
void network_free(Network *network);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Network, network_free)
