/* Fetches a snapshot from the remote into the store. */
#pragma once

#include "launch/context.h"
#include "remote/client/helper.h"
#include "share/choice.h"
#include "tree/sources.h"

typedef struct {
    const Context *context;
    ShareRequest *share_request;
    const Choice *local; /* what the run has without the remote, or NULL */
    const Sources *sources;
    gboolean bounded; /* the download may take only as long as is worth it for a run */
    /* The results. */
    json_t *passed_over;  /* as in a Choice */
    json_t *pulled;       /* as from remote_describe(); NULL if none fits */
    gboolean unreachable; /* not even the search worked */
} Pull;

void pull_clear(Pull *pull);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Pull, pull_clear)

/* Finding none that fits is no failure; finding only what is damaged or not trusted is. */
gboolean pull_nearest(Pull *pull, GError **error);

/* `berth pull`. Returns `pulled`. */
json_t *pull_execute(Context *context, GError **error);
