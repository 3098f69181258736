/* Lays out a commit's tree. Every file and directory gets one fixed date, so the result does not
 * depend on what was there before. */
#pragma once

#include "base/observer.h"
#include "tree/commit.h"

#define EXACT_MTIME                                                                                \
    (946684800 * NS_PER_SECOND) /* 2000: ZIP files cannot hold dates before 1980                   \
                                 */

typedef struct {
    const GitObjects *objects;
    GHashTable *made; /* path -> GBytes, for entries that are not in the repository; may be NULL */
    Observer *observer;
} Origin;

/* Turns `workspace`, which holds `before`, into `after`, replacing whatever is in the way. No file
 * is written in place. Sets FLAG_POINTER throughout `after`. */
gboolean exact_lay_out(const Origin *origin, const Tree *before, Tree *after, int workspace,
                       GError **error);
