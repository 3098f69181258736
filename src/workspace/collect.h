/* Finds out what commands did to a stage. Only the draft's own layer is walked, so the cost depends
 * on what runs have written, not the size of the tree. A file is new if the tree lacks it, whatever
 * its times say. */
#pragma once

#include "workspace/lister.h"

typedef struct {
    gboolean sources_changed;
    gboolean outputs_changed;
    gboolean is_damaged; /* a change was found that no command can have made */
    char *installed;     /* a dependency directory that a package manager has changed, or NULL */
    /* The entries that were changed or removed, as they were before; no parent directories. */
    Tree *found;
    GPtrArray *caches; /* the names in /berth/cache at or below which something has changed */
    GPtrArray *lent;   /* the paths of the lent files that were changed or removed */
} Effects;

/* Brings the stage's tree and `newest` up to date. What is new or changed gets FLAG_FRESH, and
 * keeps its old maker until account_for(). */
Effects *collect_changes(const Lister *lister, GError **error);

void effects_free(Effects *effects);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Effects, effects_free)
