/* Which items can go when the store is too large. Nothing here changes the store. */
#pragma once

#include "maintain/catalog.h"

typedef struct {
    GPtrArray *items; /* chosen, in an order in which they can be removed */
    GHashTable *chosen;
    gint64 bytes; /* the size of the catalog without these items */
} Plan;

Plan *plan_new(const Catalog *catalog);
void plan_free(Plan *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Plan, plan_free)

void plan_add(Plan *plan, Item *item);

/* Adds each snapshot whose checkout has made a newer one on the same branch, if every checkout
 * could adopt the newer one as well. */
void plan_add_superseded(Plan *plan, const Catalog *catalog);

/* Adds each of the set `items` that is safe and unused, unless an item that stays needs it. */
void plan_add_unneeded(Plan *plan, const Catalog *catalog, GHashTable *items);

typedef struct {
    gint64 max_size;
    const char *filter;       /* as in item_matches() */
    gboolean with_workspaces; /* also the workspaces of checkouts unused for a week */
} Target;

/* Adds the least recently used items until the catalog, which has to be measured, fits beside
 * `kept/`. Never adds an item that is in use, or that an item which stays needs. */
void plan_add_until_fits(Plan *plan, const Catalog *catalog, const Target *target);
