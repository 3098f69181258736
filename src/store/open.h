/* Opens the store, and finds the directories of a checkout and its project there. */
#pragma once

#include "store/store.h"

/* Creates the store if there is none. Refuses another user's, or one of another format. */
Store *store_open(GError **error);

/* Finds the store's directories for the checkout and its project. `project` (may be NULL) is a name
 * that takes the place of the project's root commit. */
gboolean store_attach(Store *store, Checkout *checkout, const char *project, GError **error);

/* Sets the `empty_git_dir` of a checkout without git. store_attach() does that too. */
gboolean store_lend_empty_repository(const Store *store, Checkout *checkout, GError **error);

/* For commands that only look after the store. Sets `checkout_dir` and `checkout_root` and creates
 * nothing, but saves the new path of a checkout that has moved. */
gboolean store_locate(Store *store, const Checkout *checkout, GError **error);

/* The project of a git checkout that is not attached, unless a setting names another. Creates
 * nothing. NULL if git cannot tell. */
char *store_find_project(const Store *store, const Checkout *checkout);

/* A fresh anchor for the located checkout. */
json_t *store_anchor_checkout(const Store *store, GError **error);
