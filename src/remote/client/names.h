/* The names under which snapshots are found on a remote. */
#pragma once

#include "base/json.h"
#include "share/request.h"
#include "store/store.h"
#include "tree/checkout.h"
#include "tree/sources.h"

typedef struct {
    const Store *store;
    const Checkout *checkout;
    const Sources *sources; /* for the commit and the branch */

    const json_t *machine;
} Naming;

/* The ids of the refs to write for these steps. */
json_t *names_to_push(const Naming *naming, const GPtrArray *steps);

/* The groups of ids to search, as refs_look_up() takes them. `request` may be NULL. */
json_t *names_to_search(const Naming *naming, const json_t *fingerprint, const Request *request);
