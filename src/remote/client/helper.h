/* A remote as the settings name it, and the program `berth-remote` that does the talking. */
#pragma once

#include "base/json.h"
#include "base/observer.h"
#include "policy/settings.h"

/* Runs one operation of the helper and returns its answer. Takes over `request`. After `limit_ms`,
 * unless that is 0, the helper is ended. */
json_t *helper_call(const char *operation, json_t *request, gint64 limit_ms, Observer *observer,
                    GError **error);

typedef struct {
    const char *url;
    gint64 patience_ms;
    Observer *observer;
    gint64 requests, sent, received; /* since the last remote_describe() */
} Remote;

/* Fails if the settings name no remote. */
gboolean remote_init(Remote *remote, const Settings *settings, Observer *observer, GError **error);

/* helper_call() for this remote. */
json_t *remote_call(Remote *remote, const char *operation, json_t *request, gint64 limit_ms,
                    GError **error);

/* What --json and a report say of a transfer. */
json_t *remote_describe(Remote *remote, const char *snapshot, const char *commit,
                        const char *signer);
