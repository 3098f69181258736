/* What a checkout asks of the snapshots, before a command runs. */
#pragma once

#include "policy/policy.h"
#include "share/rule.h"

typedef struct {
    const Store *store;
    const Settings *settings;
    const Policy *policy;
    Request *request;         /* NULL if the command is not known yet */
    const GPtrArray *trusted; /* public keys; if any, one must have signed what was pulled */
    const Tree *tree;
    const char *head; /* the commit that is checked out, or "" */
    json_t *fingerprint;
    Summary summary; /* of the tree; set by decide_start() */
    gboolean is_cold;
    gboolean only_shared; /* take nothing made under --no-share, even the checkout's own */
    gboolean only_own;
    gboolean has_asked_remote;

    /* Found out when first needed. */
    json_t *programs;
    char *system;
    gboolean knows_reset;
    gint64 project_reset_at;
} ShareRequest;

void share_request_clear(ShareRequest *share_request);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ShareRequest, share_request_clear)

/* The id of this machine's development packages. */
const char *share_request_system(ShareRequest *share_request);
/* The digests that the names of the step's programs have here, together with those of earlier
 * calls. */
const json_t *share_request_programs(ShareRequest *share_request, const Step *step);

/* The checkout as the rule sees it, without its workspace. `step` (may be NULL) is the one that is
 * to be judged. */
Adopter share_request_adopter(ShareRequest *share_request, const Step *step);

/* Whether the command is about to run this step. */
gboolean share_request_asks_for(const ShareRequest *share_request, const Step *step);
