/* Decides what a workspace holds after an adoption, where each file comes from, and its time. This
 * code does no I/O. */
#pragma once

#include "share/choice.h"

/* A snapshot that files come from. */
typedef struct {
    const Manifest *manifest;
    const Tree *tree;
} Stack;

typedef struct {
    Entry entry;
    const Stack *from;
    gboolean is_redated; /* the entry's time differs from that of the file in the snapshot */
} Placement;

typedef struct {
    const Stack *own; /* NULL if the checkout has no outputs */
    const GPtrArray *adoptions;
    /* One for each adoption; without adoptions, the snapshot that supplies the sources. */
    const Stack *donors;
    const Tree *host;    /* the checkout; NULL to leave all times as they are */
    GHashTable *pending; /* may be NULL */
    gint64 now;
} BlendInput;

/* Returns the Placements in tree order, with all directories. Their paths belong to the stacks. */
GArray *blend_placements(const BlendInput *input);
