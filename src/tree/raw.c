#include "tree/raw.h"

#include <string.h>

#include "base/error.h"
#include "base/path.h"

enum {
    MAX_ENTRIES = 2000000,
    MAX_SUBMODULES = 2000,
};

static gboolean check_name(const char *path, GError **error)
{
    for (const char *part = path, *end;; part = end + 1) {
        end = strchrnul(part, '/');
        if ((gsize)(end - part) <= 2 && strspn(part, ".") >= (gsize)(end - part))
            return error_set(error, "the entry '%s' is named '%.*s'", path, (int)(end - part),
                             part);
        if (!*end)
            break;
    }
    return !path_has_git(path) || error_set(error, "the entry '%s' is named like .git", path);
}

gboolean raw_add_entry(Tree *tree, GPtrArray *submodules, const char *prefix, const char *field,
                       GError **error)
{
    const char *name = strchr(field, '\t');
    const char *id = name ? memrchr(field, ' ', (gsize)(name - field)) : NULL;
    if (!id)
        return error_set(error, "git lists '%s', which is no entry", field);
    gsize length = (gsize)(name++ - ++id);
    g_autofree char *joined = *prefix ? g_strconcat(prefix, "/", name, NULL) : NULL;
    const char *path = joined ? joined : name;
    if (!check_name(path, error))
        return FALSE;
    if (tree_size(tree) >= MAX_ENTRIES || submodules->len / 2 >= MAX_SUBMODULES)
        return error_set(error, "it has more than %d entries or %d submodules", MAX_ENTRIES,
                         MAX_SUBMODULES);

    mode_t mode = (mode_t)g_ascii_strtoull(field, NULL, 8);
    EntryKind kind = entry_kind_from_mode(mode);
    Entry *entry = tree_add(tree, path, kind == ENTRY_NONE ? ENTRY_DIRECTORY : kind);
    if (kind == ENTRY_NONE) {
        g_ptr_array_add(submodules, g_strdup(path));
        g_ptr_array_add(submodules, g_strndup(id, length));
    }
    for (gsize i = 0; entry->kind != ENTRY_DIRECTORY && i < MIN(length / 2, sizeof(Hash)); i++)
        entry->hash.bytes[i] =
            (guint8)(g_ascii_xdigit_value(id[2 * i]) * 16 | g_ascii_xdigit_value(id[2 * i + 1]));
    return TRUE;
}

gboolean raw_finish_tree(Tree *tree, GError **error)
{
    g_array_sort(tree->entries, entry_compare);
    for (guint i = 1; i < tree_size(tree); i++) {
        const Entry *last = tree_entry(tree, i - 1), *entry = last + 1;
        const char *below = path_below(entry->path, last->path);
        if (below && !*below)
            return error_set(error, "the entry '%s' is a duplicate", entry->path);
        if (below && last->kind != ENTRY_DIRECTORY)
            return error_set(error, "the entry '%s' lies beneath the %s '%s'", entry->path,
                             last->kind == ENTRY_SYMLINK ? "symlink" : "file", last->path);
    }
    tree_finish(tree);
    return TRUE;
}

gboolean raw_read_listed(const char *field, Listed *listed, GError **error)
{
    gboolean is_tracked = field[0] != '?';
    const char *before = !field[0] || field[1] != ' ' ? NULL
                         : is_tracked                 ? strchr(field + 1, '\t')
                                                      : field + 1;
    if (!before || !before[1])
        return error_set(error, "git lists '%s', which is no entry", field);
    *listed = (Listed){before + 1, is_tracked, is_tracked && g_str_has_prefix(field + 2, "160000")};
    return TRUE;
}
