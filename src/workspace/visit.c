/* Visits: the operations on a workspace that run no command in it. */
#include "workspace/internal.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/error.h"
#include "base/path.h"
#include "base/text.h"
#include "sandbox/in_place.h"
#include "store/step_index.h"
#include "workspace/export.h"
#include "workspace/inventory.h"
#include "workspace/layer.h"
#include "workspace/seal.h"

static Manifest *load_intact(const Workspace *self)
{
    g_autoptr(Manifest) own = workspace_load_own(self->dir);
    return own && (!manifest_snapshot_id(own) || durable_is_intact(self->store, &own->written))
               ? g_steal_pointer(&own)
               : NULL;
}

static gboolean open_present(Workspace *self, GError **error)
{
    WorkspaceDir *dir = self->dir;
    g_autoptr(Manifest) own = load_intact(self);
    g_autoptr(Tree) tree = own ? manifest_load_tree(own) : NULL;
    gboolean is_draft = own && !manifest_snapshot_id(own),
             is_joined = self->standing == STANDING_JOINED;
    if (!tree || dir->is_replaced || (!is_draft && access(dir->draft_dir, F_OK) == 0))
        return error_set(error,
                         "this checkout has no build to export from; make one with 'berth run'");
    if (is_joined && !own->is_copy && self->mount < 0)
        return error_set(
            error, "another run is using the workspace, and its mount cannot be reached from here");
    if (!is_draft && !layer_wants_copy(self->store, self->use.settings, FALSE, self->observer,
                                       &self->is_copy, error))
        return FALSE;
    workspace_load_synced(self, tree);
    if (!is_joined && !workspace_dir_set_phase(dir, PHASE_CHANGING, error))
        return FALSE;
    self->stage = is_draft ? stage_open(dir, g_steal_pointer(&own), g_steal_pointer(&tree),
                                        self->mount, error)
                           : stage_create(dir, own, g_steal_pointer(&tree), self->is_copy, error);
    if (self->stage)
        self->stage->is_shared = is_joined;
    return self->stage != NULL;
}

static gboolean export_elsewhere(const Sync *sync, const GPtrArray *paths, gboolean is_glob,
                                 const char *destination, GError **error)
{
    gboolean into = is_glob || g_file_test(destination, G_FILE_TEST_IS_DIR) ||
                    g_str_has_suffix(destination, "/");
    g_autofree char *dir = into ? g_strdup(destination) : g_path_get_dirname(destination);
    g_mkdir_with_parents(dir, 0777);
    auto_fd int parent = open(dir, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (parent < 0)
        return error_errno(error, "cannot export to '%s'", dir);
    const Stage *stage = sync->lister.stage;
    g_auto(Relocations) relocations;
    relocations_init(&relocations, stage->dir->store, sync->path, stage->workspace_path);
    ExportCopy copy = {.from = {.workspace = stage->workspace,
                                .kept = sync->kept,
                                .outward = relocations.outward,
                                .observer = sync->lister.observer},
                       .scope = sync->lister.scope};
    g_autoptr(GHashTable) taken = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < paths->len; i++)
        if (!g_hash_table_add(taken, (char *)path_name(paths->pdata[i])))
            return error_set(error, "cannot export to '%s': several matches are named '%s'", dir,
                             path_name(paths->pdata[i]));
    for (guint i = 0; i < paths->len; i++) {
        const char *name = path_name(into ? paths->pdata[i] : destination);
        if (!export_copy(&copy, paths->pdata[i], parent, *name ? name : ".", error))
            return FALSE;
    }
    return TRUE;
}

static gboolean export_present(Workspace *self, const Sync *sync, const char *glob,
                               const char *destination, GError **error)
{
    Stage *stage = self->stage;
    if (stage->is_shared) {
        stage->started = json_get_integer(self->dir->session, "started");
        g_autoptr(Effects) effects = workspace_catch_up(sync, error);
        if (!effects)
            return FALSE;
    }
    g_autoptr(GPtrArray) globs = g_ptr_array_new();
    g_ptr_array_add(globs, (char *)glob);
    g_autoptr(GPtrArray) paths =
        lister_list_outputs(&sync->lister, error) ? export_prepare(sync, globs, error) : NULL;
    if (!paths || !export_check_found(paths, globs, error))
        return FALSE;
    if (destination)
        return export_elsewhere(sync, paths, !g_str_equal(glob, paths->pdata[0]), destination,
                                error);

    auto_fd int root = open(self->checkout->root, O_PATH | O_DIRECTORY | O_CLOEXEC);
    SyncedOut out;
    export_forget_missing(sync, root, paths);
    return sync_out(sync, &(SyncOut){.root = root, .exports = paths}, &out, error) &&
           (out.conflicts + out.spared == 0 ||
            error_set(error, "not all of '%s' was exported", glob));
}

gboolean workspace_export(Workspace *self, const WorkspaceUse *use, const char *glob,
                          const char *destination, GError **error)
{
    self->use = *use;
    if (path_has_git(glob))
        return error_set(error, "cannot export '%s': berth never writes to a .git", glob);
    if (!workspace_recover(self, error) || !open_present(self, error))
        return FALSE;
    g_autoptr(Scope) theirs = self->stage->is_shared
                                  ? scope_from_json(json_object_get(self->dir->session, "scope"))
                                  : NULL;
    const Scope *scope = theirs ? theirs : use->policy->scope;
    Sync sync = workspace_sync(self, scope);
    gboolean done = export_present(self, &sync, glob, destination, error);
    return workspace_put_away(self, scope, done ? error : NULL) && done;
}

gboolean workspace_reset(Workspace *self, GError **error)
{
    if (self->standing != STANDING_ALONE)
        return error_set(error, "cannot reset while a run is under way in this checkout");
    g_autoptr(Manifest) draft = manifest_load(self->store, self->dir->draft_dir);
    if (!workspace_recover_all(self, TRUE, error))
        return FALSE;
    self->dir->is_replaced = TRUE;
    if (draft)
        step_index_withdraw(self->store, draft->project_dir, self->dir->path);
    if (!workspace_dir_drop_draft(self->dir, error) ||
        !workspace_dir_set_base(self->dir, NULL, error))
        return FALSE;
    workspace_load_synced(self, NULL);
    workspace_detach_results(self);
    self->store->unshared = FALSE;
    self->store->reset_at = time_now(CLOCK_REALTIME);
    return workspace_save_synced(self, error) && store_save_checkout(self->store, error);
}

Manifest *workspace_describe(Workspace *self, GError **error)
{
    if (self->dir->is_private || self->dir->phase != PHASE_IDLE) {
        error_set(error, "another run is using this checkout's workspace");
        return NULL;
    }
    return self->dir->is_replaced ? NULL : load_intact(self);
}

Manifest *workspace_seal(Workspace *self, GError **error)
{
    g_autoptr(Manifest) own = workspace_describe(self, error);
    if (!own ||
        (manifest_snapshot_id(own) && g_str_equal(own->project_dir, self->store->project_dir)))
        return g_steal_pointer(&own);
    self->has_written = TRUE;
    return seal_workspace(self->dir, own, error);
}

Tree *workspace_list_outputs(Workspace *self, GError **error)
{
    return in_place_restore(self->dir->path, self->kept, &self->stage->ended, error)
               ? inventory_take(self->stage, self->observer, error)
               : NULL;
}
