/* A run that overlapped no other, so that all changes in the stage are its own. */
#pragma once

#include "sandbox/sighting.h"
#include "share/share_request.h"

typedef struct {
    ShareRequest *share_request;
    const Sighting *sighting;
    const char *sources; /* the id of the sources' summary after the run */
    gboolean succeeded;
    gint64 took_ms;
} SoleRun;
