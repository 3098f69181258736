/* Directories that checks share and never change: the sources of a commit, or the result of an
 * install step. Each is in use for as long as a Shelved holds its lock. */
#pragma once

#include "store/store.h"

typedef struct {
    char *dir;
    int lock;
} Shelved;

/* The directory for a repository's shelves of one kind. They are not shared across a project: berth
 * takes git's word for an object's content, and another clone's could lie. */
char *shelf_place(const Store *store, const char *kind, const Checkout *checkout);

/* NULL if there is none at `dir`, or it did not survive a restart. */
Shelved *shelf_open(const Store *store, const char *dir);

/* Moves the finished directory `built` to `dir`, and opens it. If another process was first, its
 * copy is taken. */
Shelved *shelf_put(const Store *store, const char *built, const char *dir, GError **error);

/* The directories in `parent`, the last used first. */
GPtrArray *shelf_list(const char *parent);

/* Deletes those beyond the `kept` last used, unless they are in use. */
void shelf_trim(const Store *store, const char *parent, guint kept);

void shelved_free(Shelved *shelved);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Shelved, shelved_free)
