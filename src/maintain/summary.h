/* The items of a catalog, added up for each project, for `berth state`. */
#pragma once

#include "maintain/catalog.h"

typedef struct {
    char *name;       /* the path of one of its checkouts, or else its id */
    GPtrArray *items; /* the catalog's */
    gint64 bytes;
    gint64 last_use;
    guint checkouts; /* not counting orphans */
    guint orphans;   /* checkouts that have gone */
    guint snapshots;
    guint unsafe; /* items */
    gboolean is_current;
} ProjectSummary;

/* Returns a ProjectSummary for each project, the largest first. Each item is in exactly one. A
 * checkout whose project is not known counts as a project. `catalog` is measured and proved, and
 * must outlive the result. */
GPtrArray *summary_list(const Catalog *catalog);
