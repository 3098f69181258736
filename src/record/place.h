/* What a path in the view of the record stands for. */
#pragma once

#include <glib.h>

typedef enum {
    PLACE_NONE, /* it does not exist */
    PLACE_ROOT,
    PLACE_DOMAIN,
    PLACE_SUMMARIES,
    PLACE_ENTRY, /* if the record has one of that name; the only place that is not free to read */
    PLACE_RECALLS,
    PLACE_OWN_RECALLS,
    PLACE_RECALL, /* if the run has made that many */
} Place;

/* `path` is relative to the view's root. Sets *recall to a recall's number, from 1. */
Place place_classify(const char *path, const GPtrArray *domains, const char *run, guint *recall);

/* The name of the recall with this number. */
char *place_name_recall(guint number);
