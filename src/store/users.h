/* A project's `users/`: the checkouts and repositories that have used it. gc frees the project once
 * all of them have gone. Each command holds a shared lock on that directory. */
#pragma once

#include "store/store.h"

#define USERS "users"
#define USER_CHECKOUT "checkout-"     /* followed by the checkout's id; an empty file */
#define USER_REPOSITORY "repository-" /* followed by a hash of its path; holds an anchor */
#define USER_VOLUME "volume-"         /* followed by a group; an empty file */

/* Lists the attached checkout and its repository, and locks until the Store is freed. */
gboolean users_enter(const Store *store, const Checkout *checkout, GError **error);

/* Notes that the shared volume `group` holds the user's data, although a toolchain keeps its
 * downloads under the same name. */
gboolean users_claim_volume(const Store *store, const char *group, GError **error);
gboolean users_have_claimed(const char *project_dir, const char *group);
