/* Whole projects: those that nothing uses any more, and the snapshots that a reset has forgotten.
 */
#pragma once

#include "maintain/eviction.h"
#include "maintain/removal.h"

/* The ids of the projects whose checkouts and repositories are all proved to have gone. Call
 * catalog_prove() first. `here` is the checkout that the user is in, which berth may not have seen
 * yet. */
GHashTable *projects_find_orphans(const Catalog *catalog, const Checkout *here);

/* Whether the item is a shared volume that is known to hold only a toolchain's downloads. */
gboolean projects_is_downloads(const Store *store, const Item *item);

/* Removes `items`, which are of the project `id`, unless it has a user again. Its directory goes
 * too if no item is left in it. */
void projects_remove(Removal *removal, const char *id, const GPtrArray *items);

/* Drops from each project's users the checkouts that the store has forgotten. */
void projects_forget_checkouts(const Store *store);

/* Adds the snapshots from before their project's reset that nothing needs. `filter` is as in
 * item_matches(). */
void projects_plan_forgotten(Plan *plan, const Catalog *catalog, const char *filter);

/* Removes the forgotten snapshots now. Returns how many of the attached project's have to stay, as
 * something needs them. */
guint projects_remove_forgotten(Removal *removal);
