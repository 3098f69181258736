#include "base/dir_watch.h"

#include <errno.h>
#include <sys/inotify.h>

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"

#define EVENTS (IN_MODIFY | IN_CLOSE_WRITE | IN_ATTRIB | IN_CREATE | IN_DELETE | IN_MOVE)

enum {
    BUFFER_SIZE = 64 * 1024,
    MAX_READS = 64, /* reads in one call, since writers may be quicker than the reader */
    MAX_CHANGED = 16384,
};

DirWatch *dir_watch_new(const char *root)
{
    DirWatch *self = g_new(DirWatch, 1);
    *self = (DirWatch){.fd = inotify_init1(IN_CLOEXEC | IN_NONBLOCK),
                       .root = g_strdup(root),
                       .paths = g_hash_table_new_full(NULL, NULL, NULL, g_free),
                       .watched = string_set_new(),
                       .changed = string_set_new()};
    self->is_short = self->fd < 0;
    return self;
}

void dir_watch_free(DirWatch *self)
{
    fd_close(&self->fd);
    g_free(self->root);
    g_hash_table_unref(self->paths);
    g_hash_table_unref(self->watched);
    g_hash_table_unref(self->changed);
    g_free(self);
}

gboolean dir_watch_add(DirWatch *self, const char *path)
{
    if (self->fd < 0 || g_hash_table_contains(self->watched, path))
        return FALSE;
    g_autofree char *whole = *path == '/' ? g_strdup(path) : path_join(self->root, path);
    int number =
        inotify_add_watch(self->fd, whole, EVENTS | IN_ONLYDIR | IN_DONT_FOLLOW | IN_EXCL_UNLINK);
    if (number < 0) {
        self->is_short |= errno == ENOSPC || errno == ENOMEM;
        return FALSE;
    }
    g_hash_table_add(self->watched, g_strdup(path));
    return g_hash_table_insert(self->paths, GINT_TO_POINTER(number), g_strdup(path));
}

static void note_event(DirWatch *self, const struct inotify_event *event)
{
    const char *dir = g_hash_table_lookup(self->paths, GINT_TO_POINTER(event->wd));
    self->has_lost |= event->mask & IN_Q_OVERFLOW || g_hash_table_size(self->changed) > MAX_CHANGED;
    self->has_structure |= (event->mask & (IN_ISDIR | IN_IGNORED)) != 0;
    /* A watch moves with its directory, so after these events any path may be unwatched. */
    if (event->mask & (IN_Q_OVERFLOW | IN_IGNORED) ||
        (event->mask & IN_ISDIR && event->mask & (IN_MOVE | IN_DELETE | IN_CREATE)))
        g_hash_table_remove_all(self->watched);
    if (dir && event->len && !self->has_lost)
        g_hash_table_add(self->changed, path_join(dir, event->name));
    if (event->mask & IN_IGNORED)
        g_hash_table_remove(self->paths, GINT_TO_POINTER(event->wd));
}

gboolean dir_watch_read(DirWatch *self)
{
    _Alignas(struct inotify_event) char buffer[BUFFER_SIZE];
    guint reads = 0;
    for (gssize size; reads < MAX_READS && (size = read(self->fd, buffer, sizeof buffer)) > 0;
         reads++) {
        for (gssize at = 0; at < size;) {
            const struct inotify_event *event = (const void *)(buffer + at);
            note_event(self, event);
            at += (gssize)(sizeof *event + event->len);
        }
    }
    return reads > 0;
}

gboolean dir_watch_has_heard(const DirWatch *self)
{
    return self->has_structure || self->has_lost || g_hash_table_size(self->changed) > 0;
}

void dir_watch_forget(DirWatch *self)
{
    g_hash_table_remove_all(self->changed);
    self->has_structure = self->has_lost = FALSE;
}
