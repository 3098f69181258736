/* A run's gets, played back for another: which versions to serve, and where the reads diverge. */
#pragma once

#include "record/entries.h"

typedef struct Tape Tape;

Tape *tape_load(const Store *store, const char *run, GError **error);
void tape_free(Tape *tape);

/* The id of the last change before the replayed run began. */
gint64 tape_horizon(const Tape *tape);

/* The version that the replayed run saw at this get of the entry, or at its last get. An entry that
 * it never read is served as it was when that run began. */
gboolean tape_find(const Tape *tape, Database *database, const char *domain, const char *name,
                   Version *version, GError **error);

/* Notes a get of "DOMAIN/NAME". */
void tape_advance(Tape *tape, const char *entry, gboolean allowed);

/* A JSON object with "run" and "diverged", and with "at", "expected" and "found" for the first get
 * that differs. Sets *warning to the same in words, or to NULL. */
json_t *tape_compare(Tape *tape, char **warning);
