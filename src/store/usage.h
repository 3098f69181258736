/* Disk use, with each file counted once however many names it has. */
#pragma once

#include <glib.h>

/* Remembers the hard-linked files of all directories measured so far. */
typedef struct Ledger Ledger;

Ledger *ledger_new(void);
void ledger_free(Ledger *ledger);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Ledger, ledger_free)

typedef struct {
    gint64 bytes;      /* the size of files that no directory measured earlier has */
    gint64 own;        /* the size of files with one name */
    GPtrArray *linked; /* the files with several names, as the Ledger knows them */
    char *mount;       /* a mount point within, which was not entered; or NULL */
} Usage;

void usage_clear(Usage *usage);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Usage, usage_clear)

/* Follows no link. What cannot be read counts as empty. */
Usage usage_measure(Ledger *ledger, const char *path);

/* Forgets the directory, and returns what deleting it frees now. */
gint64 usage_release(Usage *usage);

/* The disk use of one directory on its own. */
gint64 usage_of(const char *path);
