/* Hears of changes in a set of directories below one root. */
#pragma once

#include <glib.h>

typedef struct {
    int fd; /* readable when there are events; -1 if the kernel gave none */
    char *root;
    GHashTable *paths;   /* of each watch, by its number */
    GHashTable *watched; /* the paths that need no new watch */
    gboolean is_short;   /* some directory could not be watched */

    /* What has been heard since dir_watch_forget(). */
    GHashTable *changed;    /* paths */
    gboolean has_structure; /* a directory has come, gone or changed, so `changed` is not all */
    gboolean has_lost;      /* events were dropped */
} DirWatch;

DirWatch *dir_watch_new(const char *root);
void dir_watch_free(DirWatch *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(DirWatch, dir_watch_free)

/* `path` is relative to the root, or absolute. Returns whether the directory was not watched until
 * now, so that a change in it may have gone unheard. */
gboolean dir_watch_add(DirWatch *self, const char *path);

/* Never blocks. Returns whether there were events. */
gboolean dir_watch_read(DirWatch *self);
gboolean dir_watch_has_heard(const DirWatch *self);
void dir_watch_forget(DirWatch *self);
