#include "tree/pins.h"

#include "base/error.h"
#include "base/path.h"

gboolean pins_make_room(Tree *tree, const char *path)
{
    g_autofree char *nearest = g_strdup(path);
    Entry *entry;
    while (!(entry = tree_find(tree, nearest))) {
        g_autofree char *child = nearest;
        nearest = path_parent(child);
    }
    if (entry->kind == ENTRY_DIRECTORY && !g_str_equal(nearest, path))
        return FALSE;
    for (const Entry *end = tree_end_of(tree, entry); entry < end; entry++)
        entry->kind = ENTRY_NONE;
    tree_finish(tree);
    return TRUE;
}

gboolean pins_apply(Tree *tree, const Tree *from, const char *path, GError **error)
{
    const Entry *pinned = tree_find(from, path);
    if (!pinned && !tree_find(tree, path))
        return error_set(error, "cannot pin '%s': neither commit has it", path);
    pins_make_room(tree, path);
    for (const Entry *end = pinned ? tree_end_of(from, pinned) : NULL; pinned != end; pinned++)
        tree_add(tree, pinned->path, pinned->kind)->hash = pinned->hash;
    tree_finish(tree);
    return TRUE;
}
