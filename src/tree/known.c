#include "tree/known.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "base/parallel.h"
#include "base/path.h"

enum {
    STATS_AT_ONCE = 512,
    IMPOSSIBLE_BIRTH = 1,
};

static void close_deepest(Neighbours *self)
{
    fd_close(&self->open[--self->depth].fd);
}

int neighbours_open_parent(Neighbours *self, const char *path)
{
    const char *name = path_name(path);
    gsize length = (gsize)(name - path);
    while (self->depth > 0 && (self->open[self->depth - 1].length > length ||
                               memcmp(path, self->path, self->open[self->depth - 1].length) != 0))
        close_deepest(self);
    self->path = path;
    OpenDirectory above =
        self->depth > 0 ? self->open[self->depth - 1] : (OpenDirectory){.fd = self->root};
    if (self->depth > 0 && above.length == length)
        return above.fd;
    int fd = file_open_parent_at(above.fd, path + above.length, &name);
    if (fd < 0)
        return -1;
    if (self->depth == G_N_ELEMENTS(self->open))
        close_deepest(self);
    self->open[self->depth++] = (OpenDirectory){.fd = fd, .length = length};
    return fd;
}

void neighbours_clear(Neighbours *self)
{
    while (self->depth > 0)
        close_deepest(self);
}

static gint64 to_nanoseconds(struct statx_timestamp time)
{
    return time_from_timespec((struct timespec){.tv_sec = time.tv_sec, .tv_nsec = time.tv_nsec});
}

gboolean known_read_directory_at(Entry *entry, int dir, const char *name)
{
    struct statx st;
    if (statx(dir, name, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH, STATX_BASIC_STATS | STATX_BTIME,
              &st) < 0)
        return FALSE;
    errno = ENOTDIR;
    if (!S_ISDIR(st.stx_mode))
        return FALSE;
    entry->mode = entry_mode_from(st.stx_mode);
    entry->stat = (FileStat){.inode = st.stx_ino,
                             .size = st.stx_mask & STATX_BTIME ? to_nanoseconds(st.stx_btime) : 0,
                             .mtime = to_nanoseconds(st.stx_mtime),
                             .ctime = to_nanoseconds(st.stx_ctime)};
    return TRUE;
}

/* Inode numbers alone tell nothing: ext4 reuses a freed one at once, and a remount can change them
 * all. */
gboolean known_is_reborn(const Entry *then, const Entry *now)
{
    return then->stat.size && now->stat.size && then->stat.size != now->stat.size;
}

static KnownState check_entry(Entry *entry, int parent)
{
    const char *name = path_name(entry->path);
    FileStat then = entry->stat;
    struct stat st;
    if (entry->kind == ENTRY_DIRECTORY) {
        if (!known_read_directory_at(entry, parent, name))
            return KNOWN_GONE;
        return file_stat_equal(&then, &entry->stat) ? KNOWN_UNTOUCHED : KNOWN_CHANGED;
    }
    if (fstatat(parent, name, &st, AT_SYMLINK_NOFOLLOW) < 0 || S_ISDIR(st.st_mode))
        return KNOWN_GONE;
    FileStat now = file_stat_from(&st);
    return entry->kind == entry_kind_from_mode(st.st_mode) && file_stat_equal(&then, &now)
               ? KNOWN_UNTOUCHED
               : KNOWN_CHANGED;
}

static gboolean check_range(gpointer data, guint begin, guint end, G_GNUC_UNUSED GError **error)
{
    const Known *known = data;
    g_auto(Neighbours) neighbours = {.root = known->root};
    for (guint i = begin; i < end; i++) {
        Entry *entry = tree_entry(known->now, i);
        if (entry->role == ROLE_MADE)
            continue;
        int parent = neighbours_open_parent(&neighbours, entry->path);
        known->states[i] = (guint8)check_entry(entry, parent);
    }
    return TRUE;
}

static guint hash_inode(gconstpointer entry)
{
    return (guint)((const Entry *)entry)->stat.inode;
}

static gboolean is_same_directory(gconstpointer left, gconstpointer right)
{
    const FileStat *a = &((const Entry *)left)->stat, *b = &((const Entry *)right)->stat;
    return a->inode == b->inode && a->size == b->size;
}

static GHashTable *index_directories(const Tree *tree)
{
    GHashTable *directories = g_hash_table_new(hash_inode, is_same_directory);
    for (guint i = 0; i < tree_size(tree); i++)
        if (entry_is_directory(tree_entry(tree, i)))
            g_hash_table_add(directories, tree_entry(tree, i));
    return directories;
}

/* Directories that were made within one tick of the clock have one birth time. If one of them has
 * taken another's place, it has brought its inode number along. */
static void find_swapped(const Known *known, Tree *synced)
{
    g_autoptr(GHashTable) directories = NULL;
    g_autoptr(GPtrArray) swapped = g_ptr_array_new();
    for (guint i = 0; i < tree_size(synced); i++) {
        if (known->states[i] != KNOWN_CHANGED)
            continue;
        Entry *then = tree_entry(synced, i), *now = tree_entry(known->now, i);
        if (!entry_is_directory(then) || then->stat.inode == now->stat.inode ||
            then->stat.size != now->stat.size)
            continue;
        if (!directories)
            directories = index_directories(synced);
        if (g_hash_table_contains(directories, now))
            g_ptr_array_add(swapped, then);
    }
    for (guint i = 0; i < swapped->len; i++)
        ((Entry *)swapped->pdata[i])->stat.size = IMPOSSIBLE_BIRTH;
}

Known *known_check(Tree *synced, int root, Observer *observer)
{
    Known *known = g_new(Known, 1);
    *known = (Known){.synced = synced,
                     .now = tree_copy(synced),
                     .states = g_malloc0(tree_size(synced) + 1),
                     .root = root};
    parallel_for(tree_size(synced), STATS_AT_ONCE, check_range, known, observer,
                 "examining the checkout", NULL);
    find_swapped(known, synced);
    return known;
}

void known_free(Known *known)
{
    g_clear_pointer(&known->now, tree_free);
    g_free(known->states);
    g_free(known);
}

Entry *known_claim(Known *known, const char *path)
{
    const Tree *tree = known->now;
    while (known->next < tree_size(tree) && tree_entry(tree, known->next)->kind == ENTRY_DIRECTORY)
        known->next++;
    Entry *entry = known->next < tree_size(tree) ? tree_entry(tree, known->next) : NULL;
    if ((!entry || !g_str_equal(entry->path, path)) && !(entry = tree_find(tree, path)))
        return NULL;
    guint index = (guint)(entry - tree_entry(tree, 0));
    known->next = index + 1;
    if (!entry_is_file(entry) || known->states[index] < KNOWN_UNTOUCHED)
        return NULL;
    known->states[index] = KNOWN_CLAIMED;
    return entry;
}

Tree *known_take_claimed(Known *known)
{
    Tree *claimed = g_steal_pointer(&known->now);
    guint count = 0;
    for (guint i = 0; i < tree_size(claimed); i++)
        if (known->states[i] == KNOWN_CLAIMED)
            *tree_entry(claimed, count++) = *tree_entry(claimed, i);
    g_array_set_size(claimed->entries, count);
    return claimed;
}
