/* Takes items out of the store. Each is locked, renamed into `scratch`, and deleted there, so that
 * whoever sweeps next finishes a removal that was cut short. */
#pragma once

#include "maintain/catalog.h"

typedef struct Removal Removal;
struct Removal {
    const Store *store;
    const char *current; /* as for catalog_prove() */
    gboolean repairing;  /* remove a snapshot even if it is damaged or others need it */
    /* Called for each item. `outcome` is "removed", "skipped" or "failed"; `detail` may be NULL. */
    void (*tell)(Removal *self, const Item *item, const char *outcome, const char *detail);
    gpointer data;
    gboolean only_unused; /* an item stays if it has been used since it was read */
};

/* Removes a volume or a workspace if, once locked, it still has the status in `item`. */
void removal_take(Removal *removal, const Item *item);

/* Removes snapshots, in order, unless something that stays has come to need them. */
void removal_take_snapshots(Removal *removal, const GPtrArray *items);

/* Removes the metadata of checkouts that have gone and have nothing left in the store. */
void removal_forget_checkouts(const Store *store);
