/* Finds a checkout's directory in checkouts/ without listing them.
 *
 * index/ holds symlinks whose text is a checkout's id, named after a path or an identity. A link is
 * only a hint: the anchor that it leads to decides. */
#pragma once

#include "store/store.h"

/* The directory whose anchor has exactly this path and identity, or NULL. It needs no lock. */
char *index_find_unchanged(const Store *store, const char *root, const json_t *identity);

/* The checkout's directory, even if it has moved or changed. For a new checkout, a path that does
 * not exist yet. */
char *index_find(const Store *store, const char *root, const json_t *identity);

/* Hold this lock from index_find() to index_add(), so that two first runs agree. */
int index_lock(const Store *store, GError **error);
gboolean index_add(const Store *store, const json_t *anchor, GError **error);

/* Removes the links of checkouts whose directories in checkouts/ have been removed. */
void index_sweep(const Store *store);

/* The anchor in a checkout's metadata or, if that is lost, in the metadata of one of its volumes;
 * or NULL. */
json_t *index_read_anchor(const char *dir);
