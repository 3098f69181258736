/* What a checkout asks of the snapshots, before a command runs. */
#pragma once

#include "policy/policy.h"
#include "share/rule.h"

typedef struct {
    const Store *store;
    const Settings *settings;
    const Policy *policy;
    Request *request;         /* NULL if the command is not known yet */
    const GPtrArray *trusted; /* keys; if there are any, one must have signed what was pulled */
    const Tree *tree;
    const char *head; /* the commit that is checked out, or "" */
    json_t *key;
    Summary summary; /* of the tree; set by choice_make() */
    gboolean is_cold;
    gboolean only_shared; /* not even the checkout's own, if it was made under --no-share */
    gboolean only_own;
    gboolean has_asked_remote;

    /* Found out when first needed. */
    json_t *programs;
    char *system;
    gboolean knows_reset;
    gint64 project_reset_at;
} Wish;

void wish_clear(Wish *wish);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Wish, wish_clear)

/* The id of this machine's development packages. */
const char *wish_system(Wish *wish);
/* What the names of the step's programs, and of those asked for before, lead to here. */
const json_t *wish_programs(Wish *wish, const Step *step);

/* The checkout as the rule sees it, without its workspace. `step` (may be NULL) is the one that is
 * to be judged. */
Taker wish_taker(Wish *wish, const Step *step);

/* Whether the command is about to run this step. */
gboolean wish_asks_for(const Wish *wish, const Step *step);
