#include "tree/tree_file.h"

#include <string.h>

#define MAGIC "berth tree 2\n"
#define FORMAT_1_MAGIC "berth tree 1\n"

enum {
    USUAL_PATH_SIZE = 32,
    WORTH_A_THREAD = 512 * 1024, /* for the checksum, while the entries are read */
};

/* Little-endian; the path and a NUL follow. */
typedef struct __attribute__((packed)) {
    guint8 kind;
    guint8 low_flags;
    Hash hash;
    guint64 inode;
    gint64 size;
    gint64 mtime;
    gint64 ctime;
    /* An entry of format 1 ends here. */
    guint8 high_flags;
    guint8 role;
    guint16 mode;
    guint32 maker;
} StoredEntry;

static Entry read_stored(const StoredEntry *stored, const char *path)
{
    return (Entry){.path = path,
                   .kind = stored->kind,
                   .role = stored->role,
                   .flags = (stored->low_flags | stored->high_flags << 8) & FLAGS_STORED,
                   .mode = GUINT16_FROM_LE(stored->mode) & 0777,
                   .maker = GUINT32_FROM_LE(stored->maker),
                   .hash = stored->hash,
                   .stat = {.inode = GUINT64_FROM_LE(stored->inode),
                            .size = GINT64_FROM_LE(stored->size),
                            .mtime = GINT64_FROM_LE(stored->mtime),
                            .ctime = GINT64_FROM_LE(stored->ctime)}};
}

/* Takes the entries between `at` and `end`, each of `size` bytes and a path. */
static gboolean read_entries(Tree *tree, const char *at, const char *end, gsize size)
{
    tree_reserve(tree, (guint)((gsize)(end - at) / (size + USUAL_PATH_SIZE)));
    while (at < end) {
        if ((gsize)(end - at) <= size)
            return FALSE;
        StoredEntry stored = {0};
        memcpy(&stored, at, size);
        const char *name = at + size;
        const char *name_end = memchr(name, 0, (gsize)(end - name));
        if (!name_end || stored.kind == ENTRY_NONE || stored.kind > ENTRY_SYMLINK ||
            stored.role > ROLE_UNSEEN)
            return FALSE;
        Entry entry = read_stored(&stored, name);
        g_array_append_val(tree->entries, entry);
        at = name_end + 1;
    }
    return TRUE;
}

/* Returns the GBytes if they end in their own checksum, else NULL. */
static gpointer check_sum(gpointer content)
{
    gsize size;
    const char *data = g_bytes_get_data(content, &size);
    Hash checksum = hash_data(data, size - sizeof checksum);
    return hash_equal(&checksum, (const Hash *)(data + size - sizeof checksum)) ? content : NULL;
}

Tree *tree_load(const char *path)
{
    struct stat st;
    auto_fd int fd = open(path, O_RDONLY | O_CLOEXEC);
    g_autoptr(GBytes) content =
        fd >= 0 && fstat(fd, &st) == 0 ? fd_read_bytes(fd, st.st_size) : NULL;
    gsize length = 0;
    const char *at = content ? g_bytes_get_data(content, &length) : NULL;
    if (length < strlen(MAGIC) + sizeof(Hash))
        return NULL;
    gsize size = memcmp(at, MAGIC, strlen(MAGIC)) == 0 ? sizeof(StoredEntry)
                 : memcmp(at, FORMAT_1_MAGIC, strlen(MAGIC)) == 0
                     ? offsetof(StoredEntry, high_flags)
                     : 0;
    if (!size)
        return NULL;

    g_autoptr(Tree) tree = tree_new();
    tree->paths->loaded = g_bytes_ref(content);
    GThread *checker =
        length > WORTH_A_THREAD ? g_thread_try_new(NULL, check_sum, content, NULL) : NULL;
    gboolean is_read = read_entries(tree, at + strlen(MAGIC), at + length - sizeof(Hash), size);
    gboolean is_whole = (checker ? g_thread_join(checker) : check_sum(content)) != NULL;
    return is_read && is_whole ? g_steal_pointer(&tree) : NULL;
}

static StoredEntry make_stored(const Entry *entry)
{
    return (StoredEntry){.kind = (guint8)entry->kind,
                         .low_flags = (guint8)entry->flags,
                         .hash = entry->hash,
                         .inode = GUINT64_TO_LE(entry->stat.inode),
                         .size = GINT64_TO_LE(entry->stat.size),
                         .mtime = GINT64_TO_LE(entry->stat.mtime),
                         .ctime = GINT64_TO_LE(entry->stat.ctime),
                         .high_flags = (guint8)((entry->flags & FLAGS_STORED) >> 8),
                         .role = (guint8)entry->role,
                         .mode = GUINT16_TO_LE(entry->mode),
                         .maker = GUINT32_TO_LE(entry->maker)};
}

GBytes *tree_encode(const Tree *tree)
{
    GString *out = g_string_new(MAGIC);
    for (guint i = 0; i < tree_size(tree); i++) {
        const Entry *entry = tree_entry(tree, i);
        StoredEntry stored = make_stored(entry);
        g_string_append_len(out, (const char *)&stored, sizeof stored);
        g_string_append_c(g_string_append(out, entry->path), 0);
    }
    Hash checksum = hash_data(out->str, out->len);
    g_string_append_len(out, (const char *)checksum.bytes, sizeof checksum);
    return g_string_free_to_bytes(out);
}

gboolean tree_is_encoded_as(const Tree *tree, GBytes *content)
{
    gsize size;
    const char *at = content ? g_bytes_get_data(content, &size) : NULL;
    if (!at || memcmp(at, MAGIC, strlen(MAGIC)) != 0)
        return FALSE;
    const char *end = at + size - sizeof(Hash);
    at += strlen(MAGIC);
    for (guint i = 0; i < tree_size(tree); i++) {
        const Entry *entry = tree_entry(tree, i);
        StoredEntry stored = make_stored(entry);
        const char *name = at + sizeof stored;
        if (at == end || memcmp(at, &stored, sizeof stored) != 0 ||
            (name != entry->path && !g_str_equal(name, entry->path)))
            return FALSE;
        at = name + strlen(name) + 1;
    }
    return at == end;
}

gboolean tree_save(const Tree *tree, const char *path, GError **error)
{
    g_autoptr(GBytes) content = tree_encode(tree);
    return file_replace(path, g_bytes_get_data(content, NULL), g_bytes_get_size(content), error);
}
