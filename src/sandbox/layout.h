/* Without namespaces nothing can be mounted, so each rule's directory stays where it really is. A
 * layout makes what is missing, links what lies within something else, and knows the real path of
 * each path inside. */
#pragma once

#include "policy/policy.h"
#include "sandbox/swaps.h"

typedef struct {
    char *inside;
    char *real;
} Mapping;

typedef struct {
    char *root;         /* stands for /berth */
    char *temporary;    /* holds the scratch directories, at a path short enough for sockets */
    GArray *mappings;   /* of Mapping */
    GPtrArray *grants;  /* rules of real paths, for landlock_restrict() */
    GPtrArray *lasting; /* the stage's real directories */
    Swaps *swaps;
} Layout;

/* `rules` are bound, and have passed expressible_check(). Whatever is at `root` is replaced; it has
 * to be on the stage's filesystem. */
Layout *layout_new(const GPtrArray *rules, const char *root, GError **error);

/* Keeps a host path from being mapped although it lies in a directory that is. */
void layout_keep(Layout *layout, const char *host);

/* NULL if no mapping covers the path. */
char *layout_to_real(const Layout *layout, const char *inside);
char *layout_to_inside(const Layout *layout, const char *real);

/* Removes what was made. Call swaps_undo() first. */
void layout_free(Layout *layout);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Layout, layout_free)
