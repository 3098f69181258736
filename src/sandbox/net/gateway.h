/* The relay behind --allow-host and --publish.
 *
 * The relay is a child of the launcher, in the host's network and in a session of its own. So it
 * goes on while the launcher is busy or stopped, the command cannot see it, and it dies with the
 * launcher. */
#pragma once

#include "base/json.h"
#include "policy/policy.h"

typedef struct Gateway Gateway;

gboolean gateway_is_needed(const Policy *policy);

/* `inside` is the command's network namespace. Substitutes for ports that are taken follow from
 * `seed`. The caller has no thread running. */
Gateway *gateway_start(const Policy *policy, int inside, const char *seed, GError **error);

/* Where the policy's published port with this index is on the host. */
guint16 gateway_host_port(const Gateway *gateway, guint index);

/* After the command has ended. Returns what serve_doors() does, or NULL if the relay has died. */
json_t *gateway_finish(Gateway *gateway);

void gateway_free(Gateway *gateway);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Gateway, gateway_free)
