/* What a path in the view of the record stands for. */
#pragma once

#include <glib.h>

typedef enum {
    NODE_NONE, /* it does not exist */
    NODE_ROOT,
    NODE_DOMAIN,
    NODE_SUMMARIES,
    NODE_ENTRY, /* if the record has one of that name; only these reads are checked */
    NODE_RECALLS,
    NODE_OWN_RECALLS,
    NODE_RECALL, /* if the run has made that many recalls */
} NodeKind;

/* `path` is relative to the view's root. Sets *recall to a recall's number, from 1. */
NodeKind node_kind_classify(const char *path, const GPtrArray *domains, const char *run,
                            guint *recall);

/* The name of the recall with this number. */
char *node_name_recall(guint number);
