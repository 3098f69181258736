#include "remote/client/import.h"

#include <string.h>

#include "base/dir.h"
#include "base/error.h"
#include "base/parallel.h"
#include "base/path.h"
#include "remote/client/parcel.h"
#include "tree/tree_file.h"

typedef struct {
    const Sources *sources;
    Tree *tree;
    int workspace;
} Import;

static gboolean import_one(const Import *import, Entry *entry, GError **error)
{
    const Entry *local = tree_find(import->sources->tree, entry->path);
    Entry written = local && entry_same_content(local, entry) ? *local : (Entry){0};
    const char *name;
    auto_fd int parent = file_open_parent_at(import->workspace, entry->path, &name);
    if (written.kind != ENTRY_NONE &&
        !sources_write_at(import->sources, &written, NULL, parent, name, error))
        return FALSE;

    if (!entry_same_content(&written, entry)) {
        *entry = (Entry){
            .path = entry->path, .kind = ENTRY_FILE, .flags = FLAG_REWRITE, .stat = entry->stat};
        if (!dir_remove_at(parent, name) || mknodat(parent, name, S_IFREG | 0644, 0) < 0)
            return error_errno(error, "cannot create '%s'", entry->path);
    }
    return file_set_mtime_at(parent, name, entry->stat.mtime) ||
           error_errno(error, "cannot date '%s'", entry->path);
}

static gboolean import_range(gpointer data, guint begin, guint end, GError **error)
{
    const Import *import = data;
    for (guint i = begin; i < end; i++)
        if (tree_entry(import->tree, i)->kind != ENTRY_DIRECTORY &&
            !import_one(import, tree_entry(import->tree, i), error))
            return FALSE;
    return TRUE;
}

/* A tree from a remote, with only the entries whose paths are plain. NULL if it is damaged. */
static Tree *load_foreign(const char *file)
{
    g_autoptr(Tree) foreign = tree_load(file);
    Tree *tree = foreign ? tree_new_root() : NULL;
    for (guint i = 0; foreign && i < tree_size(foreign); i++) {
        const Entry *entry = tree_entry(foreign, i);
        g_autofree char *plain = g_canonicalize_filename(entry->path, "/");
        if (g_str_equal(plain + 1, entry->path))
            tree_add_copy(tree, entry);
    }
    if (tree)
        tree_finish(tree);
    return tree;
}

static gboolean import_inputs(const Manifest *snapshot, const char *from, GError **error)
{
    for (guint i = 0; i < snapshot->steps->len; i++) {
        Step *step = snapshot->steps->pdata[i];
        g_autofree char *file = path_join(from, step->line);
        struct stat st;
        Tree *inputs =
            file_stat_at(AT_FDCWD, file, &st) && S_ISREG(st.st_mode) ? load_foreign(file) : NULL;
        if (!inputs)
            return error_set(error, "the inputs of its `%s` are missing", step->name);
        if (!step_save_inputs(step, snapshot->dir, inputs, error))
            return FALSE;
    }
    return TRUE;
}

/* A hidden file never becomes a result, whatever the remote says. */
static gboolean import_outputs(Tree *tree, const char *from, int workspace, GError **error)
{
    g_autofree char *file = path_join(from, PARCEL_OUTPUTS);
    struct stat st;
    g_autoptr(Tree) outputs =
        file_stat_at(AT_FDCWD, file, &st) && S_ISREG(st.st_mode) ? load_foreign(file) : NULL;
    if (!outputs)
        return error_set(error, "the list of its outputs is missing");
    g_autoptr(Tree) added = tree_new();
    for (guint i = 0; i < tree_size(outputs); i++) {
        Entry entry = *tree_entry(outputs, i);
        if (!entry_is_output(&entry) || path_has_git(entry.path) || tree_find(tree, entry.path) ||
            !file_stat_at(workspace, entry.path, &st) ||
            entry_kind_from_mode(st.st_mode) != entry.kind)
            continue;
        const char *hidden = *entry.path == '.' ? entry.path : strstr(entry.path, "/.");
        if (hidden && entry.role == ROLE_RESULT &&
            !(entry_is_file(&entry) && g_str_equal(hidden + (*hidden == '/'), ".config")))
            entry.role = ROLE_HELD;
        entry.flags &= FLAG_UNIT | FLAG_REBUILT |
                       (entry_is_directory(&entry) ? FLAG_BUILD_DIR | FLAG_UNIGNORED : 0);
        tree_add_copy(added, &entry);
    }
    tree_add_all(tree, added);
    tree_finish(tree);
    return TRUE;
}

static void note_stats(Tree *tree, int workspace)
{
    for (guint i = 0; i < tree_size(tree); i++) {
        Entry *entry = tree_entry(tree, i);
        struct stat st;
        if (!file_stat_at(workspace, entry->path, &st))
            continue;
        entry->stat = file_stat_from(&st);
        entry->stat.ctime = entry->stat.mtime;
        entry->mode = entry_mode_from(st.st_mode);
        if (path_has_git(entry->path))
            entry->role = ROLE_MADE;
    }
}

gboolean import_snapshot(const Manifest *snapshot, const Sources *sources, Observer *observer,
                         GError **error)
{
    g_autoptr(Tree) tree = manifest_load_tree(snapshot);
    g_autofree char *path = path_join(snapshot->dir, "layer/workspace");
    auto_fd int workspace = file_open_at(AT_FDCWD, path, O_PATH | O_DIRECTORY, 0);
    if (!tree || workspace < 0)
        return error_set(error, "it has no workspace");
    if (!parallel_for(tree_size(tree), PARALLEL_FILES, import_range,
                      &(Import){sources, tree, workspace}, observer, "staging sources", error))
        return FALSE;
    for (guint i = 0; i < tree_size(tree); i++) {
        const Entry *entry = tree_entry(tree, i);
        if (entry->kind == ENTRY_DIRECTORY &&
            !file_set_mtime_at(workspace, *entry->path ? entry->path : ".", entry->stat.mtime))
            return error_errno(error, "cannot date '%s'", entry->path);
    }
    g_autofree char *steps = path_join(snapshot->dir, "layer/" PARCEL_STEPS);
    if (!import_inputs(snapshot, steps, error) || !import_outputs(tree, steps, workspace, error))
        return FALSE;
    note_stats(tree, workspace);
    return (dir_remove_at(AT_FDCWD, steps) || error_errno(error, "cannot remove '%s'", steps)) &&
           manifest_save_tree(snapshot, tree, error);
}
