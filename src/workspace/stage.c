#include "workspace/stage.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mount.h>
#include <unistd.h>

#include "base/dir.h"
#include "base/error.h"
#include "base/path.h"
#include "base/syscall.h"
#include "sandbox/in_place.h"
#include "workspace/foreign.h"
#include "workspace/layer.h"

static gboolean mount_draft(Stage *stage, int mount, GError **error)
{
    g_autoptr(GPtrArray) layers = manifest_layers(stage->draft);
    g_autofree char *work = path_join(stage->dir->path, "work");
    stage->root = layer_mount_point(stage->dir->store);
    if (!dir_ensure(stage->root, error))
        return FALSE;
    if (mount >= 0) {
        auto_fd int point = file_open_at(AT_FDCWD, stage->root, O_PATH | O_DIRECTORY, 0);
        stage->is_mounted = sys_attach_mount(mount, point) == 0;
        return stage->is_mounted || error_errno(error, "cannot join the other runs' workspace");
    }
    /* An overlay needs a lower layer, and the mount point is an empty directory. */
    if (layers->len == 1)
        g_ptr_array_add(layers, g_strdup(stage->root));
    stage->is_mounted = layer_mount(layers, work, stage->root, error);
    return stage->is_mounted;
}

Stage *stage_open(const WorkspaceDir *dir, Manifest *draft, Tree *tree, int mount, GError **error)
{
    g_autoptr(Stage) stage = g_new(Stage, 1);
    g_autofree char *layer = path_join(draft->dir, "layer");
    *stage = (Stage){.dir = dir,
                     .draft = draft,
                     .tree = tree,
                     .workspace = -1,
                     .layer = -1,
                     .is_shared = mount >= 0};
    if (draft->is_copy)
        stage->root = g_strdup(layer);
    else if (!mount_draft(stage, mount, error))
        return NULL;

    stage->workspace_path = path_join(stage->root, "workspace");
    g_autofree char *cache = path_join(stage->root, "cache");
    if ((stage->layer = file_open_at(AT_FDCWD, layer, O_PATH | O_DIRECTORY, 0)) < 0 ||
        (stage->workspace = dir_make_at(AT_FDCWD, stage->workspace_path, 0755)) < 0 ||
        (mkdir(cache, 0755) < 0 && errno != EEXIST)) {
        error_errno(error, "cannot open the workspace in '%s'", draft->dir);
        return NULL;
    }
    return g_steal_pointer(&stage);
}

static gboolean make_directory(const WorkspaceDir *dir, const Manifest *draft, GError **error)
{
    g_autofree char *layer = path_join(draft->dir, "layer");
    g_autofree char *base =
        draft->below->len > 0 ? snapshot_dir(draft->project_dir, draft->below->pdata[0]) : NULL;
    return store_discard(dir->store, draft->dir, error) &&
           workspace_dir_set_base(dir, base, error) && dir_ensure(layer, error);
}

/* A copy takes the files of all layers of `from`. An overlay copies only a layer that is still
 * writable. */
static gboolean fill(Stage *stage, const Manifest *from, GError **error)
{
    gboolean is_sealed = manifest_snapshot_id(from) != NULL, is_copy = stage->draft->is_copy;
    g_autoptr(GPtrArray) layers = manifest_layers(from);
    for (guint i = is_copy ? layers->len : !is_sealed; i-- > 0;)
        if (!layer_fold(layers->pdata[i], stage->root, FOLD_COPY, error))
            return FALSE;
    /* Folding replaces a directory that hides all below it. */
    fd_close(&stage->workspace);
    if ((stage->workspace = dir_make_at(AT_FDCWD, stage->workspace_path, 0755)) < 0)
        return error_errno(error, "cannot open the workspace in '%s'", stage->draft->dir);

    for (guint i = 0; i < tree_size(stage->tree); i++) {
        Entry *entry = tree_entry(stage->tree, i);
        gboolean was_in_layer = entry_has(entry, FLAG_IN_LAYER);
        stage->tree_changed |= was_in_layer || is_copy;
        if (is_sealed)
            entry->flags &= (guint16)~FLAG_IN_LAYER;
        if (is_copy)
            entry->flags |= FLAG_IN_LAYER;
        FileStat then = entry->stat;
        if (is_copy && is_sealed)
            stage_note_stat(stage, entry);
        /* A file that is not as it was sealed must still show as damaged. */
        if (entry_is_file(entry) && from->lists_outputs &&
            (entry->stat.size != then.size || entry->stat.mtime != then.mtime))
            entry->stat = then;
    }
    return TRUE;
}

Stage *stage_create(const WorkspaceDir *dir, const Manifest *from, Tree *tree, gboolean is_copy,
                    GError **error)
{
    Manifest *draft = manifest_new_draft(dir->store, dir->draft_dir, from);
    draft->is_copy = is_copy || (from && from->is_copy && !manifest_snapshot_id(from));
    g_autoptr(GPtrArray) layers = from ? manifest_layers(from) : NULL;
    draft->is_copy |= layers && foreign_layers(layers);
    if (!make_directory(dir, draft, error)) {
        manifest_free(draft);
        tree_free(tree);
        return NULL;
    }
    g_autoptr(Stage) stage = stage_open(dir, draft, tree, -1, error);
    if (!stage || (from && !fill(stage, from, error)))
        return NULL;
    if (from)
        manifest_share_inputs(from, draft);
    stage->tree_changed = stage->tree_changed || !from || !manifest_share_tree(from, draft, NULL);
    stage->touched = TRUE;
    return g_steal_pointer(&stage);
}

gboolean stage_reload(Stage *stage, GError **error)
{
    g_autoptr(Manifest) draft = manifest_load(stage->dir->store, stage->draft->dir);
    Tree *tree = draft ? manifest_load_tree(draft) : NULL;
    if (!tree)
        return error_set(error, "the metadata in '%s' is damaged", stage->draft->dir);
    manifest_free(stage->draft);
    stage->draft = g_steal_pointer(&draft);
    tree_free(stage->tree);
    stage->tree = tree;
    return TRUE;
}

gboolean stage_save(Stage *stage, GError **error)
{
    if (stage->tree_changed && !manifest_save_tree(stage->draft, stage->tree, error))
        return FALSE;
    stage->tree_changed = FALSE;
    if (!manifest_save(stage->draft, error))
        return FALSE;
    if (stage->touched)
        steps_sweep_inputs(stage->draft->steps, stage->draft->dir);
    return TRUE;
}

void stage_close(Stage *stage)
{
    fd_close(&stage->workspace);
    fd_close(&stage->layer);
    if (!stage->is_mounted)
        return;
    umount2(stage->root, MNT_DETACH);
    stage->is_mounted = FALSE;
    g_autofree char *work = path_join(stage->dir->path, "work");
    if (!stage->is_shared && stage->dir->turn >= 0)
        dir_remove_at(AT_FDCWD, work);
}

void stage_free(Stage *stage)
{
    stage_close(stage);
    manifest_free(stage->draft);
    tree_free(stage->tree);
    g_free(stage->root);
    g_free(stage->workspace_path);
    g_free(stage);
}

int stage_open_parent(const Stage *stage, const char *path, const char **name)
{
    int fd = file_open_parent_at(stage->workspace, path, name);
    const char *git = g_str_has_prefix(path, ".git/") ? path : strstr(path, "/.git/");
    if (fd >= 0 || !stage->is_shared || !git)
        return fd;
    const char *rest = strchr(git + 1, '/');
    g_autofree char *spot =
        g_strdup_printf("%s/%.*s", stage->workspace_path, (int)(rest - path), path);
    g_autofree char *moved = in_place_find_moved(stage->dir->path, spot);
    auto_fd int top = moved ? file_open_at(AT_FDCWD, moved, O_PATH | O_DIRECTORY, 0) : -1;
    errno = ENOENT;
    return top < 0 ? -1 : file_open_parent_at(top, rest + 1, name);
}

void stage_note_stat(const Stage *stage, Entry *entry)
{
    g_autofree char *path = path_join("workspace", entry->path);
    struct stat st;
    /* A running command may remove the file at any time, which does not put it in a snapshot. */
    if (!stage->is_shared)
        entry->flags &= (guint16)~FLAG_IN_LAYER;
    if (fstatat(stage->layer, path, &st, AT_SYMLINK_NOFOLLOW) == 0)
        entry->flags |= FLAG_IN_LAYER;
    else if (!file_stat_at(stage->workspace, entry->path, &st))
        return;
    entry->stat = file_stat_from(&st);
    /* Another run's command may write to the file again within the clock's tick. */
    if (stage->is_shared && file_stat_is_young(&entry->stat, time_now(CLOCK_REALTIME)))
        entry->stat.ctime = 0;
}
