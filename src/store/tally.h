/* Counts over all runs, for `berth state`. */
#pragma once

#include "store/store.h"

typedef struct {
    gint64 warm;
    gint64 cold;
    gint64 saved_ms;
} Tally;

/* A count that is lost is not worth failing a run for, so this reports nothing. */
void tally_add(const Store *store, gboolean warm, gint64 saved_ms);
Tally tally_read(const Store *store);
