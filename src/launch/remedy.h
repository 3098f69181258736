/* Decides whether a clue names something that berth withheld, and finds the flag that grants it. */
#pragma once

#include "launch/clues.h"

typedef struct {
    char *cause;   /* what happened */
    char *cure;    /* what to do; it ends with the flag, if there is one */
    char *ignored; /* NULL, or a path in the checkout: the remedy holds only if git ignores it */
} Remedy;

/* NULL if the clue names nothing that berth withheld. */
Remedy *remedy_find(const Clues *clues, const Clue *clue, gboolean has_failed);

/* The remedy for one of the paths in a Sighting's `written`. Never NULL. */
Remedy *remedy_for_lost(const Task *task, const char *written);

void remedy_free(Remedy *remedy);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Remedy, remedy_free)

/* For a package manager's settings at this path of the checkout; NULL unless they are withheld. */
Remedy *remedy_for_ignored_settings(const Clues *clues, const char *host);
