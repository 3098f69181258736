/* Whether a clue names something that berth withheld, and the flag that gives it. */
#pragma once

#include "launch/clues.h"

typedef struct {
    char *cause;   /* what happened */
    char *cure;    /* what to do; it ends with the flag, if there is one */
    char *ignored; /* NULL, or a path in the checkout: the remedy holds only if git ignores it */
} Remedy;

/* NULL if there is nothing to the clue. */
Remedy *remedy_find(const Clues *clues, const Clue *clue, gboolean has_failed);

/* For one of a Sighting's `written`. Never NULL. */
Remedy *remedy_for_lost(const Task *task, const char *written);

void remedy_free(Remedy *remedy);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Remedy, remedy_free)
