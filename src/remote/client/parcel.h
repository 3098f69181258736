/* The part of a checkout's build that may go to a remote. */
#pragma once

#include "launch/context.h"

/* A directory in the parcel's layer, beside "cache" and "workspace". It also has the inputs of each
 * step, by line. */
#define PARCEL_STEPS "steps"
#define PARCEL_OUTPUTS "outputs"

/* The lines of the steps of `own` that may be pushed. Tells the user of the other steps, and fails
 * if none may be pushed. */
GPtrArray *parcel_choose(const Context *context, const Manifest *own, const Sources *sources,
                         GError **error);

/* Makes a snapshot of one layer in `dir`, with these steps of `snapshot` and no other output. */
Manifest *parcel_pack(const Store *store, const Manifest *snapshot, const GPtrArray *lines,
                      const char *dir, GError **error);
