/* Which project a checkout belongs to. Finding the root commit walks all of history, so the answer
 * is remembered in the store's `repositories/`. */
#pragma once

#include "store/store.h"

/* Writes nothing unless `remember` is set. */
char *project_id_find(const Store *store, const Checkout *checkout, gboolean remember,
                      GError **error);
