#include "gitwrite/entries.h"

#include <string.h>
#include <sys/stat.h>

#include "base/error.h"

/* See gitformat-index(5). */
enum {
    HEADER_SIZE = 12,
    MODE_OFFSET = 24,
    FLAG_ASSUMED = 0x8000,
    FLAG_EXTENDED = 0x4000,
    STAGE_SHIFT = 12,
    NAME_MASK = 0xfff,
    EXTENDED_SKIPPED = 0x4000,
    EXTENDED_INTENDED = 0x2000,
    LONGEST_PATH = 4096,
};

typedef struct {
    const guint8 *at;
    const guint8 *end;
    gboolean is_short;
} Cursor;

static guint32 take_number(Cursor *cursor, guint size)
{
    guint32 number = 0;
    cursor->is_short |= (gsize)(cursor->end - cursor->at) < size;
    while (!cursor->is_short && size-- > 0)
        number = number << 8 | *cursor->at++;
    return number;
}

static void entry_free(gpointer data)
{
    for (IndexEntry *entry = data, *next; entry; entry = next) {
        next = entry->next;
        g_free(entry);
    }
}

static int compare_paths(gconstpointer a, gconstpointer b, G_GNUC_UNUSED gpointer data)
{
    return strcmp(a, b);
}

/* Version 4 tells how much to take off the end of the last path, and what to put there. */
static gboolean take_path(Cursor *cursor, guint32 version, GString *path)
{
    gsize removed = path->len;
    if (version == 4) {
        guint32 byte = take_number(cursor, 1);
        for (removed = byte & 0x7f; byte & 0x80 && removed <= path->len;) {
            byte = take_number(cursor, 1);
            removed = (removed + 1) << 7 | (byte & 0x7f);
        }
    }
    const guint8 *end = memchr(cursor->at, 0, (gsize)(cursor->end - cursor->at));
    if (cursor->is_short || !end || removed > path->len)
        return FALSE;
    g_string_truncate(path, path->len - removed);
    g_string_append(path, (const char *)cursor->at);
    cursor->at = end + 1;
    return path->len <= LONGEST_PATH;
}

static gboolean take_entry(Cursor *cursor, guint32 version, gsize id_length, IndexEntry *entry,
                           GString *path)
{
    const guint8 *start = cursor->at;
    for (guint i = 0; i < INDEX_STAT_SIZE; i++)
        entry->stat[i] = (guint8)take_number(cursor, 1);
    entry->mode =
        take_number(&(Cursor){entry->stat + MODE_OFFSET, entry->stat + INDEX_STAT_SIZE, 0}, 4);
    for (gsize i = 0; i < id_length; i += 2) {
        guint32 byte = take_number(cursor, 1);
        entry->id[i] = "0123456789abcdef"[byte >> 4];
        entry->id[i + 1] = "0123456789abcdef"[byte & 0xf];
    }
    guint32 flags = take_number(cursor, 2);
    guint32 extended = flags & FLAG_EXTENDED ? take_number(cursor, 2) : 0;
    entry->stage = flags >> STAGE_SHIFT & 3;
    entry->is_assumed_unchanged = (flags & FLAG_ASSUMED) != 0;
    entry->is_skipped = (extended & EXTENDED_SKIPPED) != 0;
    entry->is_intended = (extended & EXTENDED_INTENDED) != 0;
    if (!take_path(cursor, version, path))
        return FALSE;
    while (version < 4 && !cursor->is_short && (cursor->at - start) % 8)
        take_number(cursor, 1);
    return !cursor->is_short;
}

static gboolean take_entries(Cursor *cursor, gsize id_length, Entries *entries)
{
    guint32 version = take_number(cursor, 4);
    if (version < 2 || version > 4)
        return FALSE;
    g_autoptr(GString) path = g_string_new(NULL);
    for (guint32 left = take_number(cursor, 4); left > 0; left--) {
        g_autofree IndexEntry *entry = g_new0(IndexEntry, 1);
        if (!take_entry(cursor, version, id_length, entry, path))
            return FALSE;
        IndexEntry *last = g_tree_lookup(entries, path->str);
        while (last && last->next)
            last = last->next;
        if (last && (last->stage == 0 || last->stage >= entry->stage))
            return FALSE;
        if (last)
            last->next = g_steal_pointer(&entry);
        else
            g_tree_insert(entries, g_strdup(path->str), g_steal_pointer(&entry));
    }
    return TRUE;
}

/* An extension whose name starts with a capital may be left out. */
static gboolean skip_extensions(Cursor *cursor)
{
    while (cursor->at < cursor->end) {
        guint32 name = take_number(cursor, 4), size = take_number(cursor, 4);
        if (cursor->is_short || !g_ascii_isupper(name >> 24) ||
            size > (gsize)(cursor->end - cursor->at))
            return FALSE;
        cursor->at += size;
    }
    return TRUE;
}

Entries *entries_parse(GBytes *index, gsize id_length, GError **error)
{
    g_autoptr(Entries) entries = g_tree_new_full(compare_paths, NULL, g_free, entry_free);
    if (!index)
        return g_steal_pointer(&entries);
    gsize size;
    const guint8 *data = g_bytes_get_data(index, &size);
    if (size >= HEADER_SIZE + id_length / 2 && memcmp(data, "DIRC", 4) == 0) {
        Cursor cursor = {.at = data + 4, .end = data + size - id_length / 2};
        if (take_entries(&cursor, id_length, entries) && skip_extensions(&cursor))
            return g_steal_pointer(&entries);
    }
    error_set(error, "the index is damaged, split or sparse");
    return NULL;
}

static void put_number(GString *out, guint32 number, guint size)
{
    while (size-- > 0)
        g_string_append_c(out, (char)(number >> 8 * size));
}

/* Returns whether the entry needs version 3. */
static gboolean put_entry(GString *out, const char *path, const IndexEntry *entry)
{
    gsize start = out->len;
    g_string_append_len(out, (const char *)entry->stat, INDEX_STAT_SIZE);
    for (const char *digit = entry->id; *digit; digit += 2)
        put_number(out,
                   (guint32)(g_ascii_xdigit_value(digit[0]) * 16 + g_ascii_xdigit_value(digit[1])),
                   1);
    guint32 extended =
        (entry->is_skipped ? EXTENDED_SKIPPED : 0) | (entry->is_intended ? EXTENDED_INTENDED : 0);
    put_number(out,
               (entry->is_assumed_unchanged ? FLAG_ASSUMED : 0) | (extended ? FLAG_EXTENDED : 0) |
                   entry->stage << STAGE_SHIFT | (guint32)MIN(strlen(path), NAME_MASK),
               2);
    put_number(out, extended, extended ? 2 : 0);
    g_string_append(out, path);
    do
        g_string_append_c(out, 0);
    while ((out->len - start) % 8);
    return extended != 0;
}

GBytes *entries_format(Entries *entries, gsize id_length)
{
    g_autoptr(GString) body = g_string_new(NULL);
    guint32 count = 0;
    gboolean is_extended = FALSE;
    for (GTreeNode *node = g_tree_node_first(entries); node; node = g_tree_node_next(node))
        for (const IndexEntry *entry = g_tree_node_value(node); entry; entry = entry->next, count++)
            is_extended |= put_entry(body, g_tree_node_key(node), entry);
    GString *out = g_string_new("DIRC");
    put_number(out, is_extended ? 3 : 2, 4);
    put_number(out, count, 4);
    g_string_append_len(out, body->str, (gssize)body->len);

    g_autoptr(GChecksum) sum =
        g_checksum_new(id_length == INDEX_MAX_ID_LENGTH ? G_CHECKSUM_SHA256 : G_CHECKSUM_SHA1);
    guint8 digest[INDEX_MAX_ID_LENGTH / 2];
    gsize size = sizeof digest;
    g_checksum_update(sum, (const guchar *)out->str, (gssize)out->len);
    g_checksum_get_digest(sum, digest, &size);
    g_string_append_len(out, (const char *)digest, (gssize)size);
    return g_string_free_to_bytes(out);
}

static gboolean is_same(const IndexEntry *a, const IndexEntry *b)
{
    for (; a && b; a = a->next, b = b->next)
        if (a->mode != b->mode || !g_str_equal(a->id, b->id) || a->stage != b->stage ||
            a->is_assumed_unchanged != b->is_assumed_unchanged || a->is_skipped != b->is_skipped ||
            a->is_intended != b->is_intended)
            return FALSE;
    return a == b;
}

GPtrArray *entries_compare(Entries *before, Entries *after)
{
    GPtrArray *paths = g_ptr_array_new();
    for (GTreeNode *node = g_tree_node_first(before); node; node = g_tree_node_next(node))
        if (!g_tree_lookup(after, g_tree_node_key(node)))
            g_ptr_array_add(paths, g_tree_node_key(node));
    for (GTreeNode *node = g_tree_node_first(after); node; node = g_tree_node_next(node))
        if (!is_same(g_tree_node_value(node), g_tree_lookup(before, g_tree_node_key(node))))
            g_ptr_array_add(paths, g_tree_node_key(node));
    return paths;
}

gboolean entries_drop_marks(Entries *after, Entries *before, gboolean is_sparse)
{
    gboolean found = FALSE;
    for (GTreeNode *node = g_tree_node_first(after); node; node = g_tree_node_next(node)) {
        const IndexEntry *old = g_tree_lookup(before, g_tree_node_key(node));
        for (IndexEntry *entry = g_tree_node_value(node); entry; entry = entry->next) {
            IndexEntry marked = *entry;
            entry->is_assumed_unchanged &= old && old->is_assumed_unchanged;
            entry->is_skipped &= is_sparse || (old && old->is_skipped);
            found |= !is_same(&marked, entry);
        }
    }
    return found;
}

/* Whether some filesystem takes the start of `part` for `name`. */
static gboolean is_spelling_of(const char *part, const char *name)
{
    if (g_ascii_strncasecmp(part, name, strlen(name)) != 0)
        return FALSE;
    const char *rest = part + strlen(name);
    return strchr(":\\", rest[strspn(rest, ". ")]) != NULL;
}

gboolean entries_is_valid(const char *path, const IndexEntry *entry)
{
    g_auto(GStrv) parts = g_strsplit(path, "/", -1);
    for (char **part = parts; *part; part++)
        if (!**part || g_str_equal(*part, ".") || g_str_equal(*part, "..") ||
            is_spelling_of(*part, ".git") || is_spelling_of(*part, "git~1") ||
            (entry->mode == S_IFLNK && is_spelling_of(*part, ".gitmodules")))
            return FALSE;
    return *path && entry->id[strspn(entry->id, "0")] &&
           (entry->mode == (S_IFREG | 0644) || entry->mode == (S_IFREG | 0755) ||
            entry->mode == S_IFLNK || entry->mode == INDEX_MODE_SUBMODULE);
}

/* With no stat data, git reads the file to learn whether it has changed. */
static IndexEntry *copy_without_stat(const IndexEntry *entry)
{
    if (!entry)
        return NULL;
    IndexEntry *copy = g_memdup2(entry, sizeof *entry);
    memset(copy->stat, 0, INDEX_STAT_SIZE);
    memcpy(copy->stat + MODE_OFFSET, entry->stat + MODE_OFFSET, sizeof(guint32));
    copy->next = copy_without_stat(entry->next);
    return copy;
}

static gboolean check_directories(Entries *entries, GError **error)
{
    for (GTreeNode *node = g_tree_node_first(entries); node; node = g_tree_node_next(node)) {
        const IndexEntry *entry = g_tree_node_value(node);
        g_autofree char *dir = g_strdup(g_tree_node_key(node));
        for (char *slash; entry->stage == 0 && (slash = strrchr(dir, '/'));) {
            *slash = 0;
            const IndexEntry *file = g_tree_lookup(entries, dir);
            if (file && file->stage == 0)
                return error_set(error, "the index would have '%s' as a file and as a directory",
                                 dir);
        }
    }
    return TRUE;
}

gboolean entries_merge(Entries *host, Entries *before, Entries *after, GError **error)
{
    g_autoptr(GPtrArray) paths = entries_compare(before, after);
    for (guint i = 0; i < paths->len; i++) {
        const char *path = paths->pdata[i];
        const IndexEntry *now = g_tree_lookup(host, path), *wanted = g_tree_lookup(after, path);
        if (is_same(now, wanted))
            continue;
        /* `git add -N` stages no content, so none is lost. */
        if (!is_same(now, g_tree_lookup(before, path)) && !(now && now->is_intended && wanted))
            return error_set(error, "the host has staged '%s' meanwhile", path);
        for (const IndexEntry *entry = wanted; entry; entry = entry->next)
            if (!entries_is_valid(path, entry))
                return error_set(error, "the index has an entry that git forbids, '%s'", path);
        if (wanted)
            g_tree_insert(host, g_strdup(path), copy_without_stat(wanted));
        else
            g_tree_remove(host, path);
    }
    return check_directories(host, error);
}
