#include "maintain/contents.h"

#include <linux/fs.h>
#include <stdio.h>
#include <sys/ioctl.h>

#include "base/dir.h"
#include "base/error.h"
#include "base/path.h"
#include "tree/tree_file.h"

enum {
    MIN_SHARED_SIZE = 16 * 1024 /* below this, sharing saves too little for its system calls */
};

/* Another snapshot's layer. */
typedef struct {
    Tree *tree;
    int layer;
} Known;

static char *find_metadata(const Item *snapshot)
{
    return path_join(snapshot->dir, "contents");
}

static int open_layer(const Item *snapshot)
{
    g_autofree char *layer = path_join(snapshot->dir, "layer");
    return file_open_at(AT_FDCWD, layer, O_PATH | O_DIRECTORY, 0);
}

gboolean contents_are_saved(const Item *snapshot)
{
    g_autofree char *file = find_metadata(snapshot);
    return access(file, F_OK) == 0;
}

/* A merged layer consists of links to files that other lists already have. Those digests are
 * reused, or damage done since would enter the new list as sound. */
static const Entry *find_same_file(const GArray *known, const char *path, const FileStat *stat)
{
    for (guint i = 0; known && i < known->len; i++) {
        const Entry *entry = tree_find(g_array_index(known, Known, i).tree, path);
        if (entry && entry->kind != ENTRY_DIRECTORY && entry->stat.inode == stat->inode)
            return entry;
    }
    return NULL;
}

static gboolean list(Tree *tree, int dir, const char *path, const GArray *known, GError **error)
{
    g_auto(GStrv) names = dir_list_at(dir, "");
    if (!names)
        return error_errno(error, "cannot list '%s'", path);
    for (char **name = names; *name; name++) {
        g_autofree char *child = path_join(path, *name);
        struct stat st;
        if (fstatat(dir, *name, &st, AT_SYMLINK_NOFOLLOW) < 0)
            return error_errno(error, "cannot examine '%s'", child);
        Entry *entry = tree_add(tree, child, entry_kind_from_mode(st.st_mode));
        entry->stat = file_stat_from(&st);
        const Entry *same = find_same_file(known, child, &entry->stat);
        auto_fd int fd =
            S_ISDIR(st.st_mode) ? file_open_at(dir, *name, O_PATH | O_DIRECTORY, 0) : -1;
        if (entry->kind == ENTRY_NONE)
            entry->kind = ENTRY_FILE; /* a whiteout, told from a file by its hash of zeros */
        else if (same)
            *entry = (Entry){entry->path, same->kind, .hash = same->hash, .stat = same->stat};
        else if (!entry_read_at(entry, dir, *name, NULL))
            return error_errno(error, "cannot read '%s'", child);
        if (fd >= 0 && !list(tree, fd, child, known, error))
            return FALSE;
    }
    return TRUE;
}

static Tree *list_contents(int layer, const GArray *known, GError **error)
{
    g_autoptr(Tree) tree = tree_new();
    if (!list(tree, layer, "", known, error))
        return NULL;
    tree_finish(tree);
    return g_steal_pointer(&tree);
}

static void share_blocks(int from, int to, gint64 size)
{
    g_autofree struct file_dedupe_range *range = g_malloc0(sizeof *range + sizeof *range->info);
    range->dest_count = 1;
    range->info->dest_fd = to;
    for (guint64 done = 0; done < (guint64)size; done += range->info->bytes_deduped) {
        range->src_offset = range->info->dest_offset = done;
        range->src_length = (guint64)size - done;
        if (ioctl(from, FIDEDUPERANGE, range) < 0 || range->info->bytes_deduped == 0)
            return;
    }
}

/* Links only files at the same path: if two paths in a workspace were one file, writing to one
 * would change both. */
static void share(Entry *entry, int layer, const Known *known, const char *temporary)
{
    const Entry *twin = tree_find(known->tree, entry->path);
    if (!twin || !entry_same_content(twin, entry) || twin->stat.inode == entry->stat.inode)
        return;
    struct stat mine, theirs, dir;
    auto_fd int to = file_open_regular_at(layer, entry->path, &mine);
    auto_fd int from = file_open_regular_at(known->layer, entry->path, &theirs);
    Hash present; /* the equal file may have been damaged since it was listed */
    if (to < 0 || from < 0 || !entry_hash_fd(from, &present) || !hash_equal(&present, &entry->hash))
        return;
    if (mine.st_nlink > 1 || mine.st_mode != theirs.st_mode || mine.st_gid != theirs.st_gid ||
        entry->stat.mtime != time_from_timespec(theirs.st_mtim)) {
        share_blocks(from, to, entry->stat.size);
        return;
    }
    const char *name;
    auto_fd int parent = file_open_parent_at(layer, entry->path, &name);
    if (fstat(parent, &dir) == 0 &&
        linkat(known->layer, entry->path, AT_FDCWD, temporary, 0) == 0 &&
        renameat(AT_FDCWD, temporary, parent, name) == 0) {
        file_set_mtime_at(parent, ".", time_from_timespec(dir.st_mtim));
        entry->stat.inode = theirs.st_ino;
    }
}

static void known_clear(gpointer data)
{
    Known *known = data;
    tree_free(known->tree);
    fd_close(&known->layer);
}

gboolean contents_save(const Store *store, const Item *snapshot, const GPtrArray *others,
                       GError **error)
{
    g_autoptr(GArray) known = g_array_new(FALSE, FALSE, sizeof(Known));
    g_array_set_clear_func(known, known_clear);
    for (guint i = 0; i < others->len; i++) {
        g_autofree char *file = find_metadata(others->pdata[i]);
        Tree *tree = tree_load(file);
        if (tree)
            g_array_append_val(known, ((Known){tree, open_layer(others->pdata[i])}));
    }
    auto_fd int layer = open_layer(snapshot);
    g_autoptr(Tree) tree = list_contents(layer, known, error);
    g_autoptr(Scratch) scratch = tree && known->len > 0 ? scratch_new(store, NULL) : NULL;
    g_autofree char *temporary = scratch ? path_join(scratch->path, "link") : NULL;
    for (guint i = 0; scratch && i < tree_size(tree); i++)
        for (guint j = 0; j < known->len && tree_entry(tree, i)->stat.size >= MIN_SHARED_SIZE; j++)
            share(tree_entry(tree, i), layer, &g_array_index(known, Known, j), temporary);

    /* The mtime of a snapshot's directory tells when it was last used. */
    g_autofree char *file = find_metadata(snapshot);
    struct stat st;
    if (!tree || stat(snapshot->dir, &st) < 0 || !tree_save(tree, file, error))
        return FALSE;
    file_set_mtime_at(AT_FDCWD, snapshot->dir, time_from_timespec(st.st_mtim));
    return TRUE;
}

char *contents_verify(const Item *snapshot)
{
    g_autofree char *file = find_metadata(snapshot);
    g_autoptr(Tree) recorded = tree_load(file);
    if (!recorded)
        return g_strdup("the list of its contents is damaged");
    auto_fd int layer = open_layer(snapshot);
    g_autoptr(GError) error = NULL;
    g_autoptr(Tree) present = list_contents(layer, NULL, &error);
    if (error || !present)
        return g_strdup(error ? error->message : "it cannot be read");
    g_autoptr(GArray) changes = tree_diff(recorded, present);
    if (changes->len > 0) {
        const Change *change = &g_array_index(changes, Change, 0);
        return g_strdup_printf("'%s' %s", change_path(change),
                               !change->after   ? "is missing"
                               : change->before ? "has changed"
                                                : "has been added");
    }
    for (guint i = 0; i < tree_size(present); i++) {
        const Entry *entry = tree_entry(present, i);
        if (entry->kind != ENTRY_DIRECTORY &&
            entry->stat.mtime != tree_entry(recorded, i)->stat.mtime)
            return g_strdup_printf("'%s' has another time", entry->path);
    }
    return NULL;
}
