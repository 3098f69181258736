/* A digest of the names, sizes and times in a snapshot's layer. It shows lost and damaged files
 * without reading any. */
#pragma once

#include "store/manifest.h"

/* `dir` is the snapshot's. */
char *census_take(const char *dir);

/* Whether the writable layer of the draft in `dir` has the files that its tree says. */
gboolean census_finds(const char *dir, const Tree *tree);

/* Whether the snapshot's layer (not checked for a draft) and the layers below are as they were
 * sealed. */
gboolean census_holds(const Store *store, const Manifest *snapshot);
