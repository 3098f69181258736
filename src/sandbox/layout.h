/* Without namespaces nothing can be mounted, so each rule's directory stays where it really is. A
 * layout makes what is missing, links what lies within something else, and knows the real path of
 * each path inside. */
#pragma once

#include "policy/policy.h"
#include "sandbox/mappings.h"
#include "sandbox/swaps.h"

typedef struct {
    const Policy *policy;
    const GPtrArray *rules;
    char *root;         /* stands for /berth */
    char *temporary;    /* holds the scratch directories, at a path short enough for sockets */
    GArray *mappings;   /* of Mapping */
    GPtrArray *grants;  /* rules of real paths, for landlock_restrict() */
    GPtrArray *lasting; /* the stage's real directories */
    Swaps *swaps;
    Swaps *common; /* the swaps shared with overlapping runs, or NULL; not owned */
} Layout;

/* `rules` are bound, and have passed expressible_check(). Whatever is at `root` is replaced; it has
 * to be on the stage's filesystem. Swaps in the stage go to `common`, if that is not NULL. */
Layout *layout_new(const Policy *policy, const GPtrArray *rules, const char *root, Swaps *common,
                   GError **error);

/* The Swaps that a swap at the real path `spot` belongs to. */
Swaps *layout_swaps_for(const Layout *layout, const char *spot);

/* Keeps a host path from being mapped although it lies in a mapped directory. */
void layout_keep(Layout *layout, const char *host);

/* NULL if no mapping covers the path. */
char *layout_to_real(const Layout *layout, const char *inside);

/* Sets *ended_at, and waits until any further change gets a later ctime. Changes from undoing a
 * layout can then be told from the command's. `clock` is a directory on the stage's filesystem. */
gboolean layout_mark_end(int clock, gint64 *ended_at, GError **error);

/* Removes what a killed run made for its layout at `root`. FALSE with errno. */
gboolean layout_remove_leftovers(const char *root);

/* Removes what was made. Call swaps_undo() first. */
void layout_free(Layout *layout);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Layout, layout_free)
