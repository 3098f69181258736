/* Looks through a project's snapshots for the steps that a run may adopt. */
#pragma once

#include "share/choice.h"

/* Fills in the choice, except for the checkout's own manifest and tree. */
void search_steps(ShareRequest *share_request, Choice *choice, const Tree *synced);

/* The snapshot whose sources are nearest, for a checkout that starts from nothing; or NULL. */
Donor *search_floor(ShareRequest *share_request, Choice *choice);
