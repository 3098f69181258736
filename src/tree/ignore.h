/* The checkout's ignore rules, as git applies them. */
#pragma once

#include "tree/checkout.h"

/* The set of those `paths` that are ignored in `workspace`, a directory laid out like the checkout.
 * Its .gitignore files are the ones that count: they are the checkout's once written back. */
GHashTable *ignore_match(const Checkout *checkout, const char *workspace, const GPtrArray *paths,
                         GError **error);

gboolean ignore_is_rule_file(const char *path);

/* The ignored paths in the checkout itself; an ignored directory stands for all in it. */
GPtrArray *ignore_list(const Checkout *checkout, GError **error);
