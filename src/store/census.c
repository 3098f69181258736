#include "store/census.h"

#include "base/dir.h"
#include "base/path.h"

static void count(Hasher *hasher, int parent, const char *name)
{
    struct stat st = {0};
    fstatat(parent, name, &st, AT_SYMLINK_NOFOLLOW);
    gboolean is_file = S_ISREG(st.st_mode);
    const gint64 facts[] = {st.st_mode & S_IFMT, is_file ? st.st_size : 0,
                            is_file ? time_from_timespec(st.st_mtim) : 0};
    hasher_add_text(hasher, name);
    hasher_add(hasher, facts, sizeof facts);
    if (!S_ISDIR(st.st_mode))
        return;
    auto_fd int dir = file_open_at(parent, name, O_PATH | O_DIRECTORY, 0);
    g_auto(GStrv) names = dir < 0 ? NULL : dir_list_at(dir, "");
    for (char **child = names; child && *child; child++)
        count(hasher, dir, *child);
    hasher_add_text(hasher, "");
}

char *census_take(const char *dir)
{
    auto_fd int fd = file_open_at(AT_FDCWD, dir, O_PATH | O_DIRECTORY, 0);
    Hasher hasher;
    hasher_init(&hasher);
    count(&hasher, fd, "layer");
    return hash_to_id(hasher_finish(&hasher));
}

gboolean census_finds(const char *dir, const Tree *tree)
{
    g_autofree char *path = path_join(dir, "layer/workspace");
    auto_fd int workspace = file_open_at(AT_FDCWD, path, O_PATH | O_DIRECTORY, 0);
    for (guint i = 0; i < tree_size(tree); i++) {
        const Entry *entry = tree_entry(tree, i);
        struct stat st;
        if (*entry->path && entry_has(entry, FLAG_IN_LAYER) && entry->role != ROLE_MADE &&
            (fstatat(workspace, entry->path, &st, AT_SYMLINK_NOFOLLOW) < 0 ||
             (entry_is_file(entry) && (st.st_size != entry->stat.size ||
                                       time_from_timespec(st.st_mtim) != entry->stat.mtime))))
            return FALSE;
    }
    return TRUE;
}

static gboolean layer_holds(const Manifest *snapshot)
{
    g_autofree char *census = census_take(snapshot->dir);
    return g_str_equal(census, snapshot->census);
}

gboolean census_holds(const Store *store, const Manifest *snapshot)
{
    for (guint i = 0; !snapshot->is_copy && i < snapshot->below->len; i++) {
        g_autofree char *dir = snapshot_dir(snapshot->project_dir, snapshot->below->pdata[i]);
        g_autoptr(Manifest) lower = manifest_load(store, dir);
        /* Layers that an earlier release sealed have no census. */
        if (!lower || (*lower->census && !layer_holds(lower)))
            return FALSE;
    }
    return !manifest_snapshot_id(snapshot) || layer_holds(snapshot);
}
