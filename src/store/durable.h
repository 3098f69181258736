/* Tells which layers survived the machine's last stop.
 *
 * A run flushes nothing. Instead a detached process syncs the store's filesystem a few seconds
 * later, then notes how far into this boot everything is on disk. After a restart, a layer is
 * trusted only if it was finished before that mark. */
#pragma once

#include "base/json.h"
#include "store/store.h"

typedef struct {
    char boot[40];
    gint64 uptime;
} Moment;

Moment moment_now(void);
json_t *moment_to_json(const Moment *moment);
Moment moment_from_json(const json_t *json);

/* Whether what was written up to `moment` is still whole. */
gboolean durable_is_intact(const Store *store, const Moment *moment);

/* Whether `moment` is so recent that the mark cannot pass it without flushing what is written
 * now as well. */
gboolean durable_is_pending(const Moment *moment);

/* Makes sure that a flush will follow. Call it with no overlay mounted and no thread running. */
void durable_schedule(const Store *store);
