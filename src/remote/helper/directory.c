#include "remote/helper/directory.h"

#include <signal.h>

#include "base/error.h"
#include "base/file.h"
#include "base/path.h"

typedef struct {
    Storage storage;
    char *root;
    gint64 patience_ms;
} Directory;

/* A call on a hung network filesystem cannot be cancelled, but ends with its process. */
static timer_t watch(const Storage *storage)
{
    gint64 patience = ((const Directory *)storage)->patience_ms;
    struct itimerspec once = {.it_value = {patience / 1000, patience % 1000 * NS_PER_MS}};
    timer_t timer = NULL;
    if (timer_create(CLOCK_MONOTONIC, NULL, &timer) < 0 || timer_settime(timer, 0, &once, NULL) < 0)
        g_error("cannot set a timer: %s", g_strerror(errno));
    return timer;
}

static void unwatch(timer_t *timer)
{
    timer_delete(*timer);
}
#define WATCH(storage) __attribute__((cleanup(unwatch), unused)) timer_t timer = watch(storage)

static GBytes *get(Storage *storage, const char *name, gsize max_size, GError **error)
{
    WATCH(storage);
    g_autofree char *path = path_join(((Directory *)storage)->root, name);
    auto_fd int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    struct stat st;
    if (fd < 0 || fstat(fd, &st) < 0) {
        storage_count(storage, 0, 0);
        error_errno(error, "cannot read '%s'", name);
        return NULL;
    }
    if (!S_ISREG(st.st_mode) || (gsize)st.st_size > max_size) {
        g_set_error(error, BERTH_ERROR, EBADMSG, "'%s' is too large, or no file", name);
        return NULL;
    }
    GBytes *content = fd_read_bytes(fd, st.st_size);
    if (content)
        storage_count(storage, 0, g_bytes_get_size(content));
    else
        error_errno(error, "cannot read '%s'", name);
    return content;
}

static gboolean head(Storage *storage, const char *name, Blob *blob, GError **error)
{
    WATCH(storage);
    g_autofree char *path = path_join(((Directory *)storage)->root, name);
    struct stat st;
    storage_count(storage, 0, 0);
    if (stat(path, &st) < 0)
        return error_errno(error, "cannot examine '%s'", name);
    *blob = (Blob){st.st_size, st.st_mtime};
    return TRUE;
}

static gboolean put(Storage *storage, const char *name, GBytes *content, GError **error)
{
    WATCH(storage);
    g_autofree char *path = path_join(((Directory *)storage)->root, name);
    g_autofree char *parent = path_parent(path);
    gsize size;
    const char *data = g_bytes_get_data(content, &size);
    storage_count(storage, size, 0);
    if (g_mkdir_with_parents(parent, 0777) < 0)
        return error_errno(error, "cannot create '%s'", parent);
    return g_file_set_contents_full(
        path, data, (gssize)size,
        G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_ONLY_EXISTING, 0666, error);
}

static void directory_free(Storage *storage)
{
    g_free(((Directory *)storage)->root);
    g_free(storage);
}

Storage *directory_open(const char *url, gint64 patience_ms, GError **error)
{
    g_autofree char *host = NULL;
    g_autofree char *root = g_filename_from_uri(url, &host, NULL);
    if (!root || (host && !g_str_equal(host, "localhost"))) {
        error_set(error, "write file:// and an absolute path, with %%25 for '%%'");
        return NULL;
    }
    Directory *directory = g_new(Directory, 1);
    *directory =
        (Directory){{get, head, put, .free = directory_free}, g_steal_pointer(&root), patience_ms};
    return &directory->storage;
}
