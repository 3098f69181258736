#include "record/content.h"

#include <stdio.h>

#include "base/dir.h"
#include "base/error.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/path.h"

enum {
    MAX_INLINE = 1 << 20
};

static int spill(Content *content, const Store *store, const GString *start, GError **error)
{
    if (!(content->scratch = scratch_new(store, error)))
        return -1;
    g_autofree char *path = path_join(content->scratch->path, "content");
    auto_fd int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0400);
    if (file >= 0 && fd_write_all(file, start->str, start->len))
        return g_steal_fd(&file);
    error_errno(error, "cannot write to the store");
    return -1;
}

Content *content_read(const Store *store, int fd, GError **error)
{
    g_autoptr(Content) content = g_new0(Content, 1);
    g_autoptr(GString) start = g_string_new(NULL);
    auto_fd int file = -1;
    Hasher hasher;
    hasher_init(&hasher);
    char buffer[64 * 1024];
    gssize size;
    while ((size = TEMP_FAILURE_RETRY(read(fd, buffer, sizeof buffer))) > 0) {
        hasher_add(&hasher, buffer, (gsize)size);
        content->size += size;
        if (file < 0 && content->size > MAX_INLINE &&
            (file = spill(content, store, start, error)) < 0)
            return NULL;
        if (file >= 0 && !fd_write_all(file, buffer, (gsize)size))
            break;
        g_string_append_len(start, buffer, MIN(size, MAX_INLINE - (gssize)start->len));
    }
    if (size != 0 || (file >= 0 && fsync(file) < 0)) {
        error_errno(error, size < 0 ? "cannot read the content" : "cannot write to the store");
        return NULL;
    }
    content->hash = hash_to_hex(hasher_finish(&hasher));
    content->start = g_string_free_to_bytes(g_steal_pointer(&start));
    return g_steal_pointer(&content);
}

void content_free(Content *content)
{
    g_free(content->hash);
    g_clear_pointer(&content->start, g_bytes_unref);
    g_clear_pointer(&content->scratch, scratch_free);
    g_free(content);
}

static gboolean flush_dir(const char *path)
{
    auto_fd int dir = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return dir >= 0 && fsync(dir) == 0;
}

gboolean content_keep(const Content *content, Database *database, GError **error)
{
    if (!content->scratch)
        return database_query(database, NULL, NULL, error,
                              "INSERT OR IGNORE INTO contents VALUES (?, ?)", "tb", content->hash,
                              content->start);
    g_autofree char *from = path_join(content->scratch->path, "content");
    g_autofree char *dir = path_join(database->dir, "contents");
    g_autofree char *to = path_join(dir, content->hash);
    return dir_ensure(dir, error) &&
           ((rename(from, to) == 0 && flush_dir(dir) && flush_dir(database->dir)) ||
            error_errno(error, "cannot write '%s'", to));
}

static gboolean take_blob(sqlite3_stmt *row, gpointer bytes)
{
    const void *data = sqlite3_column_blob(row, 0);
    *(GBytes **)bytes = g_bytes_new(data, (gsize)sqlite3_column_bytes(row, 0));
    return FALSE;
}

GBytes *content_load(Database *database, const char *hash, gint64 size, GError **error)
{
    g_autoptr(GBytes) bytes = NULL;
    if (size > MAX_INLINE) {
        g_autofree char *path = g_build_filename(database->dir, "contents", hash, NULL);
        g_autoptr(GMappedFile) file = g_mapped_file_new(path, FALSE, error);
        if (!file)
            return NULL;
        bytes = g_mapped_file_get_bytes(file);
    } else if (!database_query(database, take_blob, &bytes, error,
                               "SELECT data FROM contents WHERE hash = ?", "t", hash)) {
        return NULL;
    }
    if (bytes && g_bytes_get_size(bytes) == (gsize)size)
        return g_steal_pointer(&bytes);
    error_set(error, "the content %s in '%s' is damaged", hash, database->dir);
    return NULL;
}
