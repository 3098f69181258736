/* Directories that checks share and never change: the sources of a commit, or the result of an
 * install step. Each is in use for as long as a CachedLayer holds its lock. */
#pragma once

#include "store/store.h"

typedef struct {
    char *dir;
    int lock;
} CachedLayer;

/* The directory for a repository's cached layers of one kind. Clones of a project do not share
 * them: berth takes git's word for the content of a git object, and another clone's could be
 * forged. */
char *layer_cache_dir(const Store *store, const char *kind, const Checkout *checkout);

/* NULL if there is none at `dir`, or it did not survive a restart. */
CachedLayer *layer_cache_open(const Store *store, const char *dir);

/* Moves the finished directory `built` to `dir`, and opens it. If another process was first, its
 * copy is taken. */
CachedLayer *layer_cache_put(const Store *store, const char *built, const char *dir,
                             GError **error);

/* The directories in `parent`, the last used first. */
GPtrArray *layer_cache_list(const char *parent);

/* Deletes the cached layers in `parent` that are not in use, except the `kept` last used. */
void layer_cache_trim(const Store *store, const char *parent, guint kept);

void cached_layer_free(CachedLayer *cached);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CachedLayer, cached_layer_free)
