#include "tree/directories.h"

#include <dirent.h>
#include <fcntl.h>

#include "base/path.h"
#include "base/text.h"
#include "tree/known.h"

enum {
    MAX_EMPTY_DEPTH = 64
};

typedef struct {
    Tree *tree;
    int root;
    const Scope *scope;
    Tree *found;
    gint64 now;
} Search;

/* The subdirectories of `path`. Sets *has_file if it holds anything else or cannot be read, and
 * then stops if `only_if_bare`. */
static GPtrArray *list_subdirectories(int root, const char *path, gboolean only_if_bare,
                                      gboolean *has_file)
{
    GPtrArray *paths = strings_new();
    auto_fd int fd = file_open_at(root, path, O_RDONLY | O_DIRECTORY, 0);
    DIR *stream = fd < 0 ? NULL : fdopendir(fd);
    *has_file = !stream;
    if (!stream)
        return paths;
    g_steal_fd(&fd);
    for (const struct dirent *entry; !(only_if_bare && *has_file) && (entry = readdir(stream));) {
        struct stat st = {.st_mode = (mode_t)DTTOIF(entry->d_type)};
        if (entry->d_type == DT_UNKNOWN)
            fstatat(dirfd(stream), entry->d_name, &st, AT_SYMLINK_NOFOLLOW);
        if (!S_ISDIR(st.st_mode))
            *has_file = TRUE;
        else if (!g_str_equal(entry->d_name, ".") && !g_str_equal(entry->d_name, ".."))
            g_ptr_array_add(paths, path_join(path, entry->d_name));
    }
    closedir(stream);
    return paths;
}

static gboolean read_directory(const Search *search, Entry *entry)
{
    auto_fd int fd = file_open_at(search->root, entry->path, O_PATH | O_DIRECTORY, 0);
    return fd >= 0 && known_read_directory_at(entry, fd, "");
}

static void distrust_if_young(const Search *search, Entry *entry)
{
    if (file_stat_is_young(&entry->stat, search->now))
        entry->stat.ctime = 0;
}

/* Adds a directory that holds nothing of the tree's. Returns whether it holds no file at all. */
static gboolean probe(Search *search, const char *path, guint depth)
{
    Entry entry = {.path = path, .kind = ENTRY_DIRECTORY, .role = ROLE_UNSEEN};
    if (path_has_git(path) || scope_is_hidden(search->scope, path) || depth > MAX_EMPTY_DEPTH ||
        !read_directory(search, &entry))
        return FALSE;
    distrust_if_young(search, &entry);
    gboolean has_file;
    g_autoptr(GPtrArray) below = list_subdirectories(search->root, path, TRUE, &has_file);
    guint first = tree_size(search->found), bare = 0;
    while (!has_file && bare < below->len && probe(search, below->pdata[bare], depth + 1))
        bare++;
    if (!has_file && bare == below->len)
        entry.role = ROLE_SOURCE;
    else
        g_array_set_size(search->found->entries, first);
    /* The directory's own stat would not show that a file further down has gone. */
    if (!has_file && entry.role == ROLE_UNSEEN)
        entry.stat.ctime = 0;
    tree_add_copy(search->found, &entry);
    return entry.role == ROLE_SOURCE;
}

static void look_into(Search *search, const Entry *dir)
{
    gboolean has_file;
    g_autoptr(GPtrArray) below = list_subdirectories(search->root, dir->path, FALSE, &has_file);
    for (guint i = 0; i < below->len; i++)
        if (!tree_find(search->tree, below->pdata[i]))
            probe(search, below->pdata[i], 0);
}

static gboolean leads_to_anything(const Tree *tree, const Entry *dir)
{
    for (const Entry *entry = dir, *end = tree_end_of(tree, dir); entry < end; entry++)
        if (entry->role != ROLE_UNSEEN)
            return TRUE;
    return FALSE;
}

/* Only the topmost of such directories is listed, and what it holds is probed as a whole. */
static void probe_again(Search *search, Entry *dir)
{
    for (Entry *entry = dir + 1, *end = tree_end_of(search->tree, dir); entry < end; entry++)
        entry->kind = ENTRY_NONE;
    probe(search, dir->path, 0);
}

static void complete(Search *search, Entry *dir)
{
    if (dir->role == ROLE_MADE)
        return;
    /* tree_finish() gives no mode to a directory that it adds for what lies in it. */
    gboolean is_implied = dir->mode == 0, has_stat = dir->stat.inode != 0;
    gboolean has_sources = !*dir->path || tree_has_sources(search->tree, dir);
    if (has_sources) {
        dir->role = ROLE_SOURCE;
        dir->flags &= FLAG_FRESH;
    } else if (is_implied || (dir->role == ROLE_UNSEEN && leads_to_anything(search->tree, dir))) {
        dir->role = ROLE_LENT;
    }
    if (!has_stat && (path_has_git(dir->path) || !read_directory(search, dir))) {
        dir->role = ROLE_MADE;
        return;
    }
    gboolean changed = !has_stat || entry_has(dir, FLAG_FRESH);
    dir->flags &= FLAGS_STORED;
    distrust_if_young(search, dir);
    if (changed && dir->role == ROLE_UNSEEN)
        probe_again(search, dir);
    else if (changed && dir->role != ROLE_LENT && !entry_has(dir, FLAG_DETACHED))
        look_into(search, dir);
}

void directories_complete(Tree *tree, int root, const Scope *scope)
{
    g_autoptr(Tree) found = tree_new_beside(tree);
    Search search = {.tree = tree,
                     .root = root,
                     .scope = scope,
                     .found = found,
                     .now = time_now(CLOCK_REALTIME)};
    for (guint i = 0; i < tree_size(tree); i++)
        if (tree_entry(tree, i)->kind == ENTRY_DIRECTORY)
            complete(&search, tree_entry(tree, i));
    if (tree_size(found) == 0)
        return;
    tree_add_all(tree, found);
    tree_finish(tree);
}
