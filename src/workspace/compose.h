/* Makes the snapshot that a workspace is based on after an adoption: one layer of links and
 * whiteouts, on top of the snapshot that has most of the wanted files (the floor). */
#pragma once

#include "workspace/blend.h"

typedef struct {
    const Store *store;
    const Manifest *own; /* what the checkout had, or NULL; a snapshot if `blend.own` is set */
    BlendInput blend;
    gboolean is_flat; /* use no floor: put every file in the new layer */
} Composition;

/* Writes the snapshot to `dir`, which must not exist. Sets *tree to its tree. */
Manifest *compose_into(const Composition *composition, const char *dir, Tree **tree,
                       GError **error);

/* Like compose_into(), but among the project's snapshots. If an existing snapshot has exactly the
 * wanted files, the returned manifest has that snapshot's directory. */
Manifest *compose_snapshot(const Composition *composition, Tree **tree, GError **error);
