#include "workspace/apply.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/dir.h"
#include "base/error.h"
#include "base/parallel.h"
#include "base/path.h"
#include "base/text.h"
#include "workspace/links.h"

#define MAX_CLOCK_WAIT (2 * NS_PER_SECOND)
#define LONG_AGO (946684800 * NS_PER_SECOND) /* 2000: ZIP files hold no date before 1980 */

typedef struct {
    Stage *stage;
    const Supply *supply;
    Tree *tree; /* what the stage will hold */
    gint64 stamp;
    GHashTable *dirs; /* path of each directory written in -> the mtime it is to have */
    GPtrArray *files; /* entries of `tree` to write */
    gint64 *delays;   /* for each of `files`, how much later than the stamp it is dated */
} Apply;

static void set_directory_time(Apply *apply, const char *path, gint64 mtime)
{
    g_hash_table_insert(apply->dirs, g_strdup(path), g_memdup2(&mtime, sizeof mtime));
}

/* Call before writing in the directory above `path`. The directory's time moves only if its entries
 * change. */
static void note_parent(Apply *apply, const char *path, gboolean entries_change)
{
    g_autofree char *parent = path_parent(path);
    struct stat st;
    if (entries_change || !g_hash_table_contains(apply->dirs, parent))
        set_directory_time(apply, parent,
                           !entries_change && file_stat_at(apply->stage->workspace, parent, &st)
                               ? time_from_timespec(st.st_mtim)
                               : apply->stamp);
}

/* Python compares a module's mtime in whole seconds, so it could miss a change and use old
 * bytecode. */
static void drop_bytecode(Apply *apply, const char *path)
{
    if (!g_str_has_suffix(path, ".py"))
        return;
    g_autofree char *parent = path_parent(path);
    g_autofree char *cache = path_join(parent, "__pycache__");
    g_autofree char *stem = g_strndup(path_name(path), strlen(path_name(path)) - strlen("py"));
    auto_fd int dir = file_open_at(apply->stage->workspace, cache, O_PATH | O_DIRECTORY, 0);
    g_auto(GStrv) names = dir < 0 ? NULL : dir_list_at(dir, "");
    for (char **name = names; name && *name; name++) {
        if (!g_str_has_prefix(*name, stem) || !g_str_has_suffix(*name, ".pyc"))
            continue;
        g_autofree char *bytecode = path_join(cache, *name);
        Entry *entry = tree_find(apply->tree, bytecode);
        if (entry && (!entry_is_output(entry) || entry_has(entry, FLAG_FRESH)))
            continue;
        if (unlinkat(dir, *name, 0) == 0 && entry)
            entry->kind = ENTRY_NONE;
    }
}

/* Whether a running command has written a source or a result at `path` since the last collect.
 * Such a file is left for the next collect to find, and so meets the usual conflict rule. */
static gboolean is_overtaken(const Stage *stage, const char *path, Role role)
{
    if (!stage->is_shared || (role != ROLE_SOURCE && role != ROLE_RESULT))
        return FALSE;
    g_autofree char *in_layer = path_join("workspace", path);
    const Entry *before = tree_find(stage->tree, path);
    const char *name;
    auto_fd int parent = file_open_parent_at(stage->layer, in_layer, &name);
    Entry now = {0};
    return parent >= 0 && !entry_is_directory(before) &&
           entry_read_at(&now, parent, name, before) && entry_is_file(&now) &&
           now.kind != ENTRY_SYMLINK && !(before && hash_equal(&now.hash, &before->hash));
}

/* Makes `entry` say what the stage's tree has said until now. */
static void leave_as_listed(const Stage *stage, Entry *entry)
{
    const Entry *before = tree_find(stage->tree, entry->path);
    const char *path = entry->path;
    *entry = before ? *before : (Entry){.kind = ENTRY_NONE};
    entry->path = path;
    entry->stat.ctime = 0;
}

/* For a directory whose listed entries have been removed. FIFOs and sockets are never listed. */
static gboolean has_new_entries(int parent, const char *name)
{
    auto_fd int dir = file_open_at(parent, name, O_PATH | O_DIRECTORY, 0);
    g_auto(GStrv) names = dir < 0 ? NULL : dir_list_at(dir, "");
    struct stat st;
    for (char **child = names; child && *child; child++)
        if (file_stat_at(dir, *child, &st) && entry_kind_from_mode(st.st_mode) != ENTRY_NONE)
            return TRUE;
    return FALSE;
}

static gboolean remove_entry(Apply *apply, const Entry *entry, GError **error)
{
    const char *name;
    note_parent(apply, entry->path, FALSE);
    auto_fd int parent = stage_open_parent(apply->stage, entry->path, &name);
    if (parent < 0 || faccessat(parent, name, F_OK, AT_SYMLINK_NOFOLLOW) < 0 ||
        is_overtaken(apply->stage, entry->path, entry->role))
        return TRUE;
    note_parent(apply, entry->path, TRUE);
    drop_bytecode(apply, entry->path);
    /* Another run may go on filling a directory, as it could a plain one. */
    gboolean is_shared = apply->stage->is_shared;
    return (is_shared && entry_is_directory(entry) && entry->role == ROLE_SOURCE &&
            !entry_has(entry, FLAG_UNIT) && has_new_entries(parent, name)) ||
           dir_remove_at(parent, name) || (is_shared && errno == ENOTEMPTY) ||
           error_errno(error, "cannot remove '%s' from the workspace", entry->path);
}

static gboolean make_directory(Apply *apply, const Change *change, GError **error)
{
    const Entry *entry = change->after;
    const char *name;
    struct stat st;
    auto_fd int parent = stage_open_parent(apply->stage, entry->path, &name);
    gboolean present = fstatat(parent, name, &st, AT_SYMLINK_NOFOLLOW) == 0;
    gboolean stays = present && S_ISDIR(st.st_mode) && !entry_has(change->before, FLAG_UNIT);
    if (!stays)
        note_parent(apply, entry->path, TRUE);
    if (parent < 0 || (!stays && present && !dir_remove_at(parent, name)) ||
        (!stays && mkdirat(parent, name, 0700) < 0) ||
        fchmodat(parent, name, entry_mode(entry), 0) < 0)
        return error_errno(error, "cannot create '%s' in the workspace", entry->path);
    set_directory_time(apply, entry->path, apply->stamp);
    return TRUE;
}

static gboolean change_mode(Apply *apply, Entry *entry, GError **error)
{
    auto_fd int fd = file_open_at(apply->stage->workspace, entry->path, O_RDONLY | O_NONBLOCK, 0);
    if (fd >= 0 && fchmod(fd, entry_mode(entry)) < 0)
        return error_errno(error, "cannot change the mode of '%s' in the workspace", entry->path);
    /* Another run may have written to the file, so its stat does not prove its content. */
    if (!apply->stage->is_shared)
        stage_note_stat(apply->stage, entry);
    return TRUE;
}

/* Always creates a new file: an output may be a hard link to the old one. */
static gboolean write_file(const Apply *apply, Entry *entry, gint64 mtime, GError **error)
{
    const Stage *stage = apply->stage;
    const char *name;
    auto_fd int parent = stage_open_parent(stage, entry->path, &name);
    /* Other runs' commands must never find the file missing or half written. */
    g_autofree char *id = stage->is_shared ? hash_text_to_id(entry->path) : NULL;
    auto_fd int beside = id ? file_open_at(AT_FDCWD, stage->root, O_PATH | O_DIRECTORY, 0) : -1;
    int dir = id ? beside : parent;
    if (parent < 0 || !dir_remove_at(dir, id ? id : name))
        return error_errno(error, "cannot replace '%s' in the workspace", entry->path);
    if (!sources_write_at(apply->supply->sources, entry, apply->supply->inward, dir, id ? id : name,
                          error))
        return FALSE;
    if (is_overtaken(stage, entry->path, entry->role)) {
        leave_as_listed(stage, entry);
        dir_remove_at(dir, id);
        return TRUE;
    }
    if (entry->kind == ENTRY_NONE)
        return dir_remove_at(parent, name) || error_errno(error, "cannot remove '%s'", entry->path);
    if (!file_set_mtime_at(dir, id ? id : name, mtime) ||
        (id && renameat(dir, id, parent, name) < 0 &&
         !(dir_remove_at(parent, name) && renameat(dir, id, parent, name) == 0)))
        return error_errno(error, "cannot replace '%s' in the workspace", entry->path);
    stage_note_stat(stage, entry);
    return TRUE;
}

static gboolean write_range(gpointer data, guint begin, guint end, GError **error)
{
    const Apply *apply = data;
    for (guint i = begin; i < end; i++) {
        Entry *entry = apply->files->pdata[i];
        gint64 mtime = entry_has(entry, FLAG_REWRITE) ? LONG_AGO : apply->stamp + apply->delays[i];
        entry->flags &= (guint16)~FLAG_REWRITE;
        if (!write_file(apply, entry, mtime, error))
            return FALSE;
    }
    return TRUE;
}

static void plan_file(Apply *apply, Entry *entry, gboolean is_new)
{
    note_parent(apply, entry->path, is_new);
    drop_bytecode(apply, entry->path);
    g_ptr_array_add(apply->files, entry);
}

/* Tools look through a symlink, at its target's time and under the link's name. */
static void plan_links(Apply *apply, const GArray *changes)
{
    if (tree_size(apply->stage->tree) <= 1)
        return;
    g_autoptr(GPtrArray) reached =
        links_find_targets(apply->supply->sources, changes, apply->supply->canonical);
    for (guint i = 0; i < reached->len; i++) {
        const Entry *source = reached->pdata[i];
        Entry *entry = tree_find(apply->tree, source->path);
        if (!entry || entry->role > ROLE_LENT || entry_has(entry, FLAG_FRESH) ||
            !entry_same_content(entry, source))
            continue;
        if (entry->kind == ENTRY_DIRECTORY) {
            set_directory_time(apply, entry->path, apply->stamp);
            continue;
        }
        entry->stat = source->stat;
        entry->flags = FLAG_FRESH;
        plan_file(apply, entry, FALSE);
    }
    for (guint i = 0; i < tree_size(apply->tree); i++)
        if (tree_entry(apply->tree, i)->kind == ENTRY_SYMLINK && apply->files->len > 0)
            drop_bytecode(apply, tree_entry(apply->tree, i)->path);
}

static int compare_host_times(gconstpointer left, gconstpointer right)
{
    gint64 a = (*(Entry *const *)left)->stat.mtime, b = (*(Entry *const *)right)->stat.mtime;
    return (a > b) - (a < b);
}

/* Files keep the order that they have in the checkout: one may have been generated from another.
 * Returns the longest delay. */
static gint64 order_files(Apply *apply)
{
    g_autoptr(GPtrArray) sorted = g_ptr_array_copy(apply->files, NULL, NULL);
    g_ptr_array_sort(sorted, compare_host_times);
    g_autoptr(GHashTable) ranks = g_hash_table_new(g_int64_hash, g_int64_equal);
    for (guint i = 0; i < sorted->len; i++) {
        gint64 *time = &((Entry *)sorted->pdata[i])->stat.mtime;
        if (!g_hash_table_contains(ranks, time))
            g_hash_table_insert(ranks, time, GUINT_TO_POINTER(g_hash_table_size(ranks)));
    }
    for (guint i = 0; i < apply->files->len; i++)
        apply->delays[i] = GPOINTER_TO_UINT(
            g_hash_table_lookup(ranks, &((Entry *)apply->files->pdata[i])->stat.mtime));
    return g_hash_table_size(ranks);
}

static gboolean date_directories(Apply *apply, GError **error)
{
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, apply->dirs);
    for (gpointer path, mtime; g_hash_table_iter_next(&iter, &path, &mtime);) {
        const char *name;
        auto_fd int parent = stage_open_parent(apply->stage, path, &name);
        if ((parent < 0 || !file_set_mtime_at(parent, name, *(gint64 *)mtime)) &&
            entry_is_directory(tree_find(apply->tree, path)) && !apply->stage->is_shared)
            return error_errno(error, "cannot date '%s' in the workspace", (char *)path);
    }

    /* Writing in a directory copies all its parents into the layer as well. While other runs are at
     * work the old stat is kept, so that the next collect walks the directory. */
    g_autoptr(GHashTable) noted = string_set_new();
    g_hash_table_iter_init(&iter, apply->dirs);
    for (gpointer path; g_hash_table_iter_next(&iter, &path, NULL);) {
        for (char *dir = g_strdup(path); g_hash_table_add(noted, dir); dir = path_parent(dir)) {
            Entry *entry = tree_find(apply->tree, dir);
            if (entry)
                stage_note_stat(apply->stage, entry);
            if (entry && apply->stage->is_shared)
                entry->stat.ctime = 0;
        }
    }
    return TRUE;
}

/* The entries that have to be removed, written, or given other permissions. */
static GArray *list_changes(const Tree *held, const Tree *wanted, gboolean *differs)
{
    GArray *changes = g_array_new(FALSE, FALSE, sizeof(Change));
    for (TreeWalk walk = {.trees = {held, wanted}}; tree_walk_next(&walk);) {
        Change change = {.before = walk.at[0], .after = walk.at[1]};
        if (!change.before || !change.after || entry_has(change.after, FLAG_FRESH) ||
            entry_mode(change.before) != entry_mode(change.after))
            g_array_append_val(changes, change);
        else
            *differs |= change.before->role != change.after->role ||
                        (change.before->flags & FLAGS_STORED) != change.after->flags;
    }
    return changes;
}

static gboolean write_changes(Apply *apply, const GArray *changes, GError **error)
{
    for (guint i = changes->len; i-- > 0;) {
        const Change *change = &g_array_index(changes, Change, i);
        if (!change->after && !remove_entry(apply, change->before, error))
            return FALSE;
    }
    for (guint i = 0; i < changes->len; i++) {
        const Change *change = &g_array_index(changes, Change, i);
        Entry *entry = (Entry *)change->after;
        if (!entry || entry->kind == ENTRY_NONE)
            continue;
        if (change->before && !entry_has(entry, FLAG_FRESH)) {
            if (!change_mode(apply, entry, error))
                return FALSE;
        } else if (entry->kind != ENTRY_DIRECTORY) {
            plan_file(apply, entry, !entry_is_file(change->before));
        } else if (!make_directory(apply, change, error)) {
            return FALSE;
        }
    }
    plan_links(apply, changes);
    g_autofree gint64 *delays = g_new(gint64, apply->files->len + 1);
    apply->delays = delays;
    gint64 latest = apply->stamp + order_files(apply);
    Manifest *draft = apply->stage->draft;
    draft->newest = MAX(draft->newest, latest);
    return parallel_for(apply->files->len, PARALLEL_FILES, write_range, apply,
                        apply->supply->observer, "copying in", error) &&
           date_directories(apply, error) &&
           file_pass_time(apply->stage->dir->lock, latest, &latest, error);
}

/* Waits for the clock to pass the newest file. A file dated far ahead is not waited for, and acts
 * as it would in a plain directory. */
static gboolean pass_newest(const Stage *stage, gint64 *now, GError **error)
{
    gint64 newest = stage->draft->newest;
    return file_pass_time(stage->dir->lock,
                          newest < time_now(CLOCK_REALTIME) + MAX_CLOCK_WAIT ? newest : 0, now,
                          error);
}

gboolean apply_tree(Stage *stage, Tree *wanted, const Supply *supply, GError **error)
{
    g_autoptr(Tree) tree = wanted;
    g_autoptr(GHashTable) dirs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autoptr(GPtrArray) files = g_ptr_array_new();
    g_autoptr(GArray) changes = list_changes(stage->tree, tree, &stage->tree_changed);
    Apply apply = {.stage = stage, .supply = supply, .tree = tree, .dirs = dirs, .files = files};
    if (changes->len > 0) {
        if (!pass_newest(stage, &apply.stamp, error) || !write_changes(&apply, changes, error))
            return FALSE;
        tree_finish(tree);
        stage->tree_changed = stage->touched = TRUE;
    }
    tree_free(stage->tree);
    stage->tree = g_steal_pointer(&tree);
    gint64 now;
    return pass_newest(stage, &stage->started, error) &&
           file_pass_time(stage->dir->lock, stage->started, &now, error);
}
