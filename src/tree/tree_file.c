#include "tree/tree_file.h"

#include <string.h>

static const char MAGIC[] = "berth tree 1\n";

enum {
    FLAG_RESTAMP = 1,
    FLAG_POINTER = 2,
};

/* Little-endian; the path and a NUL follow. */
typedef struct __attribute__((packed)) {
    guint8 kind;
    guint8 flags;
    Hash hash;
    guint64 inode;
    gint64 size;
    gint64 mtime;
    gint64 ctime;
} Record;

Tree *tree_load(const char *path)
{
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, FALSE, NULL);
    if (!file || g_mapped_file_get_length(file) < strlen(MAGIC) + sizeof(Hash))
        return NULL;
    const char *at = g_mapped_file_get_contents(file);
    const char *end = at + g_mapped_file_get_length(file) - sizeof(Hash);
    Hash checksum = hash_data(at, (gsize)(end - at));
    if (memcmp(at, MAGIC, strlen(MAGIC)) != 0 || !hash_equal(&checksum, (const Hash *)end))
        return NULL;

    /* A tree file is only ever replaced, so the mapping stays whole. */
    g_autoptr(Tree) tree = tree_new();
    tree->file = g_mapped_file_ref(file);
    g_array_unref(tree->entries);
    tree->entries =
        g_array_sized_new(FALSE, FALSE, sizeof(Entry), (guint)((gsize)(end - at) / sizeof(Record)));
    for (at += strlen(MAGIC); at < end;) {
        if ((gsize)(end - at) <= sizeof(Record))
            return NULL;
        const Record *record = (const Record *)at;
        const char *name = at + sizeof *record;
        const char *name_end = memchr(name, 0, (gsize)(end - name));
        if (!name_end || record->kind == ENTRY_NONE || record->kind > ENTRY_SYMLINK)
            return NULL;
        Entry entry = {name,
                       record->kind,
                       (record->flags & FLAG_RESTAMP) != 0,
                       (record->flags & FLAG_POINTER) != 0,
                       record->hash,
                       {GUINT64_FROM_LE(record->inode), GINT64_FROM_LE(record->size),
                        GINT64_FROM_LE(record->mtime), GINT64_FROM_LE(record->ctime)}};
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
        Record record = {(guint8)entry->kind,
                         (entry->restamp ? FLAG_RESTAMP : 0) |
                             (entry->is_pointer ? FLAG_POINTER : 0),
                         entry->hash,
                         GUINT64_TO_LE(entry->stat.inode),
                         GINT64_TO_LE(entry->stat.size),
                         GINT64_TO_LE(entry->stat.mtime),
                         GINT64_TO_LE(entry->stat.ctime)};
        g_string_append_len(out, (const char *)&record, sizeof record);
        g_string_append_c(g_string_append(out, entry->path), 0);
    }
    Hash checksum = hash_data(out->str, out->len);
    g_string_append_len(out, (const char *)checksum.bytes, sizeof checksum);
    return file_replace(path, out->str, out->len, error);
}
