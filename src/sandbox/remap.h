/* Replaces one directory's path by another's in a stream of text, wherever the stream is cut. */
#pragma once

#include <glib.h>

typedef struct {
    const char *from;
    const char *to;
    gsize matched;    /* bytes of `from` that are held back */
    gboolean dot;     /* and a dot after it, which ends either a sentence or a stem */
    gboolean in_path; /* in a longer path, of which `from` would be only the tail */
    char before[8];   /* the last bytes that were fed */
    gboolean in_url;  /* `from` follows "file://", so `to` has to be escaped */
} Remap;

void remap_feed(Remap *remap, const char *data, gsize size, GString *out);

/* Outputs what is held back, as if the text ended here. */
void remap_flush(Remap *remap, GString *out);
