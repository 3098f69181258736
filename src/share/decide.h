/* Makes the Choice for a run: first the checkout's own workspace, then the steps to adopt. */
#pragma once

#include "share/choice.h"

/* Takes over `own`, the checkout's draft or base, which may be NULL. `synced` is the synced list.
 */
Choice *decide_start(ShareRequest *share_request, Manifest *own, const Tree *synced);
