#include "tree/known.h"

#include <string.h>

#include "base/parallel.h"
#include "base/path.h"
#include "tree/tree_file.h"

enum {
    MARK_NONE,
    MARK_UNTOUCHED,
    MARK_CLAIMED,
};

enum {
    STATS_AT_ONCE = 512
};

int neighbours_open_parent(Neighbours *self, const char *path)
{
    const char *name = path_name(path);
    gsize length = (gsize)(name - path);
    if (self->fd < 0 || length != self->length || memcmp(path, self->path, length) != 0) {
        fd_close(&self->fd);
        *self =
            (Neighbours){self->root, file_open_parent_at(self->root, path, &name), path, length};
    }
    return self->fd;
}

void neighbours_clear(Neighbours *self)
{
    fd_close(&self->fd);
}

static gboolean check_range(gpointer data, guint begin, guint end, G_GNUC_UNUSED GError **error)
{
    const Known *known = data;
    g_auto(Neighbours) neighbours = {.root = known->root, .fd = -1};
    for (guint i = begin; i < end; i++) {
        const Entry *entry = tree_entry(known->tree, i);
        struct stat st;
        if (entry->kind == ENTRY_DIRECTORY || entry->stat.ctime == 0 ||
            fstatat(neighbours_open_parent(&neighbours, entry->path), path_name(entry->path), &st,
                    AT_SYMLINK_NOFOLLOW) < 0)
            continue;
        FileStat now = file_stat_from(&st);
        if (entry->kind == entry_kind_from_mode(st.st_mode) && file_stat_equal(&entry->stat, &now))
            known->marks[i] = MARK_UNTOUCHED;
    }
    return TRUE;
}

Known *known_check(const char *cache, int root, Observer *observer)
{
    Known *known = g_new(Known, 1);
    Tree *tree = tree_load(cache);
    *known = (Known){tree ? tree : tree_new(), g_malloc0(tree ? tree_size(tree) + 1 : 1), 0, root};
    parallel_for(tree_size(known->tree), STATS_AT_ONCE, check_range, known, observer,
                 "examining sources", NULL);
    return known;
}

void known_free(Known *known)
{
    g_clear_pointer(&known->tree, tree_free);
    g_free(known->marks);
    g_free(known);
}

gboolean known_claim(Known *known, const char *path)
{
    const Tree *tree = known->tree;
    while (known->next < tree_size(tree) && tree_entry(tree, known->next)->kind == ENTRY_DIRECTORY)
        known->next++;
    const Entry *entry = known->next < tree_size(tree) ? tree_entry(tree, known->next) : NULL;
    if ((!entry || !g_str_equal(entry->path, path)) && !(entry = tree_find(tree, path)))
        return FALSE;
    guint index = (guint)(entry - tree_entry(tree, 0));
    known->next = index + 1;
    if (known->marks[index] != MARK_NONE)
        known->marks[index] = MARK_CLAIMED;
    return known->marks[index] == MARK_CLAIMED;
}

Tree *known_steal_claimed(Known *known)
{
    guint kept = 0;
    for (guint i = 0; i < tree_size(known->tree); i++)
        if (known->marks[i] == MARK_CLAIMED)
            *tree_entry(known->tree, kept++) = *tree_entry(known->tree, i);
    g_array_set_size(known->tree->entries, kept);
    return g_steal_pointer(&known->tree);
}
