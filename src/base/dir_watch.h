/* Watches a set of directories below one root for changes. */
#pragma once

#include <glib.h>

typedef struct {
    int fd; /* readable when there are events; -1 if the kernel gave none */
    char *root;
    GHashTable *paths;   /* watch number -> path */
    GHashTable *watched; /* the paths that need no new watch */
    gboolean is_short;   /* some directory could not be watched */

    /* The events since dir_watch_forget(). */
    GHashTable *changed;    /* paths */
    gboolean has_structure; /* a directory has changed too, so `changed` is incomplete */
    gboolean has_lost;      /* events were dropped */
} DirWatch;

DirWatch *dir_watch_new(const char *root);
void dir_watch_free(DirWatch *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(DirWatch, dir_watch_free)

/* `path` is relative to the root, or absolute. Returns whether the directory was not watched until
 * now, so that a change in it may have been missed. */
gboolean dir_watch_add(DirWatch *self, const char *path);

/* Never blocks. Returns whether there were events. */
gboolean dir_watch_read(DirWatch *self);
gboolean dir_watch_has_heard(const DirWatch *self);
void dir_watch_forget(DirWatch *self);
