#include "remote/directory.h"

#include "base/error.h"
#include "base/file.h"
#include "base/path.h"

typedef struct {
    Storage storage;
    char *root;
} Directory;

static GBytes *get(Storage *storage, const char *name, gsize max_size, GError **error)
{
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
    /* Not mapped: a file that shrinks meanwhile would raise SIGBUS. */
    g_autofree char *data = g_malloc((gsize)st.st_size + 1);
    gssize size = fd_read_all(fd, data, (gsize)st.st_size, 0);
    if (size < 0) {
        error_errno(error, "cannot read '%s'", name);
        return NULL;
    }
    storage_count(storage, 0, (gsize)size);
    return g_bytes_new_take(g_steal_pointer(&data), (gsize)size);
}

static gboolean head(Storage *storage, const char *name, Blob *blob, GError **error)
{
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

Storage *directory_open(const char *url, GError **error)
{
    g_autofree char *host = NULL;
    g_autofree char *root = g_filename_from_uri(url, &host, NULL);
    if (!root || (host && !g_str_equal(host, "localhost"))) {
        error_set(error, "write file:// and an absolute path, with %%25 for '%%'");
        return NULL;
    }
    Directory *directory = g_new(Directory, 1);
    *directory = (Directory){{get, head, put, .free = directory_free}, g_steal_pointer(&root)};
    return &directory->storage;
}
