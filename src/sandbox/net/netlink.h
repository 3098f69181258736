/* Interfaces and routes of the calling thread's network namespace. Failures set errno. */
#pragma once

#include "policy/hosts.h"

/* Makes a pair of linked interfaces, both called `name`, and both down: one here with the index
 * `index`, and one in the namespace `other` with `other_index`. */
gboolean netlink_add_pair(const char *name, int index, int other, int other_index);

/* Brings an interface up. Below, `bits` is a prefix length out of 128, also for IPv4. */
gboolean netlink_set_up(int index);
gboolean netlink_add_address(int index, const Ip *ip, guint bits);

/* `type` is RTN_UNICAST, or RTN_LOCAL to take packets for these addresses as one's own. */
gboolean netlink_add_route(int index, const Ip *ip, guint bits, guchar type);

/* The RTN_* type of the route to an address, or -1. */
int netlink_find_route(const Ip *ip);
