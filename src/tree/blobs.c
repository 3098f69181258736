#include "tree/blobs.h"

#include <limits.h>
#include <string.h>

#include "base/error.h"
#include "base/parallel.h"

#define LFS_POINTER "version https://git-lfs.github.com/spec/v1\n"

enum {
    MAX_POINTER_SIZE = 1024,
    BUFFER_SIZE = 64 * 1024,
    BLOBS_PER_GIT = 2048, /* enough to pay for a process, and to keep deltas near their bases */
};

typedef struct {
    const GitObjects *objects;
    GPtrArray *entries;
    int dir;
    gint64 mtime;
} BlobWriter;

static gboolean write_link(FILE *stream, gsize size, int parent, const char *name)
{
    char target[PATH_MAX] = "";
    errno = size >= sizeof target ? ENAMETOOLONG : EINVAL;
    return size < sizeof target && fread(target, 1, size, stream) == size &&
           strlen(target) == size && symlinkat(target, parent, name) == 0;
}

static gboolean write_file(FILE *stream, gsize size, Entry *entry, int parent, const char *name)
{
    auto_fd int fd = file_open_at(parent, name, O_WRONLY | O_CREAT | O_EXCL, 0600);
    if (fd < 0 || fchmod(fd, entry_kind_mode(entry->kind)) < 0)
        return FALSE;
    char buffer[BUFFER_SIZE];
    for (gsize left = size, n; left > 0; left -= n) {
        n = MIN(left, sizeof buffer);
        errno = EIO;
        if (fread(buffer, 1, n, stream) != n || !fd_write_all(fd, buffer, n))
            return FALSE;
        if (size < MAX_POINTER_SIZE && n > strlen(LFS_POINTER) &&
            memcmp(buffer, LFS_POINTER, strlen(LFS_POINTER)) == 0)
            entry->flags |= FLAG_POINTER;
    }
    return TRUE;
}

/* git answers "ID blob SIZE", the content and a newline; or "ID missing". */
static gboolean write_entry(const BlobWriter *writer, FILE *stream, Entry *entry, GError **error)
{
    char header[160] = "";
    const char *blob = fgets(header, sizeof header, stream) ? strstr(header, " blob ") : NULL;
    if (!blob) {
        g_autofree char *id = hash_to_hex(entry->hash);
        return error_set(
            error,
            "the content of '%s' (git object %.*s) is missing from the repository, and berth does "
            "not fetch; in a partial clone, check that commit out once",
            entry->path, (int)writer->objects->id_length, id);
    }
    gsize size = g_ascii_strtoull(blob + strlen(" blob "), NULL, 10);
    const char *name;
    auto_fd int parent = file_open_parent_at(writer->dir, entry->path, &name);
    if (parent < 0 ||
        !(entry->kind == ENTRY_SYMLINK ? write_link(stream, size, parent, name)
                                       : write_file(stream, size, entry, parent, name)) ||
        !file_set_mtime_at(parent, name, writer->mtime))
        return error_errno(error, "cannot write the commit's '%s'", entry->path);
    return fgetc(stream) == '\n' ||
           error_set(error, "git stopped in the middle of '%s'", entry->path);
}

static gboolean write_range(gpointer data, guint begin, guint end, GError **error)
{
    const BlobWriter *writer = data;
    g_autoptr(GString) ids = g_string_new(NULL);
    for (guint i = begin; i < end; i++) {
        g_autofree char *id = hash_to_hex(((Entry *)writer->entries->pdata[i])->hash);
        g_string_append_c(g_string_append_len(ids, id, writer->objects->id_length), '\n');
    }
    FILE *stream = NULL;
    GitCall call = {
        .args = GIT_ARGS("cat-file", "--batch", "--buffer"), .input = ids, .stream = &stream};
    g_autoptr(Git) git = git_objects_call(writer->objects, call, error);
    gboolean done = git != NULL;
    for (guint i = begin; done && i < end; i++)
        done = write_entry(writer, stream, writer->entries->pdata[i], error);
    if (stream)
        fclose(stream);
    return done;
}

gboolean blobs_write(const GitObjects *objects, GPtrArray *entries, int dir, gint64 mtime,
                     Observer *observer, GError **error)
{
    BlobWriter writer = {objects, entries, dir, mtime};
    return parallel_for(entries->len, BLOBS_PER_GIT, write_range, &writer, observer,
                        "writing the commit", error);
}
