/* The view as numbered files, which is how FUSE asks for it. Calls fail with an errno value.
 *
 * A node's content never changes: a new version of an entry is a new node under the old name. So
 * the kernel may keep pages and attributes, and must only ask again what a name leads to. */
#pragma once

#include <sys/stat.h>

#include "record/view.h"

enum {
    NODES_ROOT = 1
};

typedef struct {
    View *view;
    gboolean all_domains; /* show domains that are made later too */
    GHashTable *summaries;
    guint64 serial;
} Nodes;

Nodes nodes_new(View *view, gboolean all_domains);
void nodes_clear(Nodes *nodes);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Nodes, nodes_clear)

/* Each returns 0 or an errno value. */
int nodes_look_up(Nodes *nodes, guint64 parent, const char *name, struct stat *st);
int nodes_stat(Nodes *nodes, guint64 node, struct stat *st);
int nodes_open(Nodes *nodes, guint64 node, pid_t pid, GBytes **content);

typedef void (*NodeFunc)(const char *name, const struct stat *st, gpointer data);
int nodes_list(Nodes *nodes, guint64 node, NodeFunc take, gpointer data);
