#include "tree/tree_file.h"

#include <string.h>

#define MAGIC "berth tree 2\n"
#define FORMAT_1_MAGIC "berth tree 1\n"

/* Little-endian; the path and a NUL follow. */
typedef struct __attribute__((packed)) {
    guint8 kind;
    guint8 low_flags;
    Hash hash;
    guint64 inode;
    gint64 size;
    gint64 mtime;
    gint64 ctime;
    /* A record of format 1 ends here. */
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

Tree *tree_load(const char *path)
{
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, FALSE, NULL);
    if (!file || g_mapped_file_get_length(file) < strlen(MAGIC) + sizeof(Hash))
        return NULL;
    const char *at = g_mapped_file_get_contents(file);
    const char *end = at + g_mapped_file_get_length(file) - sizeof(Hash);
    Hash checksum = hash_data(at, (gsize)(end - at));
    gsize size = memcmp(at, MAGIC, strlen(MAGIC)) == 0 ? sizeof(StoredEntry)
                 : memcmp(at, FORMAT_1_MAGIC, strlen(MAGIC)) == 0
                     ? offsetof(StoredEntry, high_flags)
                     : 0;
    if (!size || !hash_equal(&checksum, (const Hash *)end))
        return NULL;

    /* A tree file is only ever replaced, so the mapping stays whole. */
    g_autoptr(Tree) tree = tree_new();
    tree->paths->loaded = g_mapped_file_ref(file);
    g_array_unref(tree->entries);
    tree->entries =
        g_array_sized_new(FALSE, FALSE, sizeof(Entry), (guint)((gsize)(end - at) / size));
    for (at += strlen(MAGIC); at < end;) {
        if ((gsize)(end - at) <= size)
            return NULL;
        StoredEntry stored = {0};
        memcpy(&stored, at, size);
        const char *name = at + size;
        const char *name_end = memchr(name, 0, (gsize)(end - name));
        if (!name_end || stored.kind == ENTRY_NONE || stored.kind > ENTRY_SYMLINK ||
            stored.role > ROLE_UNSEEN)
            return NULL;
        Entry entry = read_stored(&stored, name);
        g_array_append_val(tree->entries, entry);
        at = name_end + 1;
    }
    return g_steal_pointer(&tree);
}

gboolean tree_save(const Tree *tree, const char *path, GError **error)
{
    g_autoptr(GString) out = g_string_new(MAGIC);
    for (guint i = 0; i < tree_size(tree); i++) {
        const Entry *entry = tree_entry(tree, i);
        StoredEntry stored = {.kind = (guint8)entry->kind,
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
        g_string_append_len(out, (const char *)&stored, sizeof stored);
        g_string_append_c(g_string_append(out, entry->path), 0);
    }
    Hash checksum = hash_data(out->str, out->len);
    g_string_append_len(out, (const char *)checksum.bytes, sizeof checksum);
    return file_replace(path, out->str, out->len, error);
}
