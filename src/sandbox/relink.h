/* The kernel follows symlinks by their real paths. So while a command runs, symlinks with a target
 * inside hold the real target. At all other times they are as under namespaces. */
#pragma once

#include "sandbox/swaps.h"

/* Each array of Mapping may be NULL. */
typedef struct {
    const GPtrArray *lasting; /* the directories to go through */
    const Swaps *swaps;
    const GArray *running;  /* real paths that other runs use; links to them stay */
    const GArray *ended;    /* real paths that are turned back into paths inside */
    const GArray *starting; /* gives the real paths; without it, the swaps have been undone */
} Relink;

/* Links and directories keep their mtimes. It can be repeated after a kill, with `starting` among
 * the `ended`. */
gboolean relink_all(const Relink *relink, GError **error);
