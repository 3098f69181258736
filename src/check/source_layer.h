/* The source-only snapshot that checks start from: some commit's tree, laid out once and kept per
 * repository. A check of a nearby commit writes only the difference, to a layer that it throws
 * away. */
#pragma once

#include "check/exact.h"
#include "store/layer_cache.h"

typedef struct {
    CachedLayer *cached;
    char *layer; /* holds "workspace" */
    Tree *tree;
    gboolean is_new;
} SourceLayer;

/* Returns a source layer near `wanted`, and makes one if there is none. `under` (may be NULL) is a
 * layer that will lie below it; the difference must hide nothing in `under`. */
SourceLayer *source_layer_open(const Store *store, const Origin *origin, const Tree *wanted,
                               const char *under, GError **error);
void source_layer_free(SourceLayer *source);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SourceLayer, source_layer_free)
