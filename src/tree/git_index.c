#include "tree/git_index.h"

#include <string.h>

#include "base/dir.h"
#include "base/file.h"
#include "base/path.h"

#define PLAIN_INDEX                                                                                \
    "-c", "core.hooksPath=/dev/null", "-c", "core.splitIndex=false", "-c",                         \
        "core.sparseCheckout=false", "-c", "index.sparse=false"

/* See gitformat-index(5). */
enum {
    HEADER_SIZE = 12,
    MODE_OFFSET = 24,
    SIZE_OFFSET = 36,
    ID_OFFSET = 40,
    FLAGS_SIZE = 2,
    FLAG_EXTENDED = 0x40, /* in the first byte */
};

static guint32 read_number(const guint8 *at)
{
    guint32 number;
    memcpy(&number, at, sizeof number);
    return GUINT32_FROM_BE(number);
}

/* The length of the entry at the start of `room` bytes, or 0 if it is not whole. */
static gsize measure_entry(const guint8 *entry, gsize room, gsize id_size, guint32 version)
{
    gsize name = ID_OFFSET + id_size + FLAGS_SIZE;
    if (name >= room)
        return 0;
    if (entry[name - FLAGS_SIZE] & FLAG_EXTENDED)
        name += FLAGS_SIZE;
    /* Version 4 has a number of varying length before the name, and no padding after it. */
    while (version == 4 && name < room && entry[name++] & 0x80)
        continue;
    const guint8 *end = name < room ? memchr(entry + name, 0, room - name) : NULL;
    if (!end)
        return 0;
    gsize length = version == 4 ? (gsize)(end - entry) + 1 : ((gsize)(end - entry) | 7) + 1;
    return length <= room ? length : 0;
}

gboolean git_index_identify(GBytes *index, gsize id_size, Hash *identity)
{
    gsize size, at = HEADER_SIZE;
    const guint8 *data = g_bytes_get_data(index, &size);
    guint32 version = size >= HEADER_SIZE ? read_number(data + 4) : 0;
    if (version < 2 || version > 4)
        return FALSE;
    Hasher hasher;
    hasher_init(&hasher);
    for (guint32 left = read_number(data + 8); left > 0; left--) {
        gsize length = measure_entry(data + at, size - at, id_size, version);
        if (length == 0)
            return FALSE;
        hasher_add(&hasher, data + at + MODE_OFFSET, sizeof(guint32));
        hasher_add(&hasher, data + at + SIZE_OFFSET, length - SIZE_OFFSET);
        at += length;
    }
    *identity = hasher_finish(&hasher);
    return TRUE;
}

gboolean git_index_is_sparse(GBytes *index)
{
    static const char extension[] = "sdir\0\0\0"; /* the extension's name, and a length of zero */
    gsize size;
    const void *data = g_bytes_get_data(index, &size);
    return size > 0 && memmem(data, size, extension, sizeof extension);
}

static GBytes *make_index(const Checkout *checkout, GitCall call, GError **error)
{
    g_autoptr(Git) git = checkout_call_git(checkout, call, error);
    g_autoptr(GBytes) done = git ? git_wait(git, 0, error) : NULL;
    g_autoptr(GMappedFile) file = done ? g_mapped_file_new(call.index, FALSE, error) : NULL;
    return file ? g_mapped_file_get_bytes(file) : NULL;
}

GBytes *git_index_expand(const Checkout *checkout, GBytes *index, GError **error)
{
    g_autofree char *scratch = g_dir_make_tmp("berth-index-XXXXXX", error);
    if (!scratch)
        return NULL;
    g_autofree char *copy = g_canonicalize_filename("index", scratch);
    g_autofree char *empty = path_join(scratch, "empty");
    /* In the real work tree, git would run clean filters on the files that are as new as the index.
     */
    GitCall call = {.dir = empty,
                    .args = GIT_ARGS("--git-dir", checkout->git_dir, "--work-tree=.", PLAIN_INDEX,
                                     "update-index", "--force-write-index"),
                    .index = copy};
    gboolean ready = dir_ensure(empty, error) && file_replace(copy, g_bytes_get_data(index, NULL),
                                                              g_bytes_get_size(index), error);
    GBytes *full = ready ? make_index(checkout, call, error) : NULL;
    dir_remove_at(AT_FDCWD, scratch);
    return full;
}

GBytes *git_index_from_commit(const Checkout *checkout, const char *commit, const char *scratch,
                              GError **error)
{
    g_autofree char *index = path_join(scratch, "index");
    GitCall call = {.args = GIT_ARGS(PLAIN_INDEX, "-c", "core.protectNTFS=false", "-c",
                                     "submodule.recurse=false", "read-tree", commit),
                    .index = index};
    return make_index(checkout, call, error);
}
