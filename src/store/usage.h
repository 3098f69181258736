/* Disk use, with each file counted once however many names it has. */
#pragma once

#include <glib.h>

/* What all the directories measured so far have in common. */
typedef struct Ledger Ledger;

Ledger *ledger_new(void);
void ledger_free(Ledger *ledger);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Ledger, ledger_free)

typedef struct {
    gint64 bytes;      /* of files that no directory measured earlier has */
    gint64 own;        /* of files with one name */
    GPtrArray *linked; /* the others, as the Ledger knows them */
    char *mount;       /* a mount point within, which was not entered; or NULL */
} Usage;

void usage_clear(Usage *usage);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Usage, usage_clear)

/* Follows no link. What cannot be read counts as empty. */
Usage usage_measure(Ledger *ledger, const char *path);

/* Forgets the directory, and returns what deleting it frees now. */
gint64 usage_release(Usage *usage);

/* For one directory on its own. */
gint64 usage_of(const char *path);
