/* Opens a workspace, and decides whether a run is alone, joins other runs or takes a private
 * copy. */
#include "workspace/internal.h"

#include <unistd.h>

#include "base/error.h"
#include "base/path.h"
#include "share/fingerprint.h"
#include "store/members.h"
#include "tree/scan.h"
#include "tree/tree_file.h"
#include "workspace/join.h"
#include "workspace/layer.h"

static Workspace *workspace_new(Store *store, const Checkout *checkout, Observer *observer)
{
    Workspace *self = g_new(Workspace, 1);
    g_autofree char *name = store_name_run();
    *self = (Workspace){.store = store,
                        .checkout = checkout,
                        .observer = observer,
                        .kept = store_kept_dir(store, name),
                        .mount = -1,
                        .member = -1,
                        .mark = -1};
    return self;
}

Workspace *workspace_open(Store *store, const Checkout *checkout, Observer *observer,
                          GError **error)
{
    g_autoptr(Workspace) self = workspace_new(store, checkout, observer);
    if (!(self->dir = workspace_dir_open(store, error)))
        return NULL;
    g_autoptr(GPtrArray) members = members_list(self->dir->path, NULL);
    const Member *alive = members_find_alive(members);
    g_autofree char *point = layer_mount_point(store);
    self->standing = alive ? STANDING_JOINED : STANDING_ALONE;
    if (alive && !json_get_boolean(self->dir->session, "is_copy"))
        self->mount = join_fetch_mount(alive->pid, point);
    return g_steal_pointer(&self);
}

Workspace *workspace_open_scratch(Store *store, const Checkout *checkout, Observer *observer,
                                  GError **error)
{
    g_autoptr(Workspace) self = workspace_new(store, checkout, observer);
    self->standing = STANDING_TRIAL;
    self->dir = workspace_dir_new_private(store, error);
    return self->dir ? g_steal_pointer(&self) : NULL;
}

void workspace_free(Workspace *self)
{
    workspace_stop_following(self);
    /* Other runs must not find this run alive once its mount is gone. */
    if (self->member >= 0)
        workspace_dir_take_turn(self->dir, NULL);
    fd_close(&self->member);
    fd_close(&self->mark);
    fd_close(&self->mount);
    gboolean has_started = self->sources != NULL;
    g_clear_pointer(&self->stage, stage_free);
    if (self->dir && self->dir->is_private && (self->standing == STANDING_TRIAL || !has_started))
        workspace_dir_drop_draft(self->dir, NULL);
    g_clear_pointer(&self->dir, workspace_dir_free);
    g_clear_pointer(&self->own, workspace_dir_free);
    g_clear_pointer(&self->synced, tree_free);
    g_clear_pointer(&self->synced_saved, g_bytes_unref);
    g_clear_pointer(&self->moved, checkout_free);
    g_free(self->kept);
    g_free(self->new_lock);
    g_free(self->advice);
    g_clear_pointer(&self->watched, g_ptr_array_unref);
    g_free(self);
}

/* The terms that overlapping runs must agree on. Their names appear in the message about a private
 * copy. */
static json_t *list_terms(const Workspace *self)
{
    const Policy *policy = self->use.policy;
    const Scope *scope = policy->scope;
    gboolean write_back = settings_boolean(self->use.settings, KEY_WRITE_BACK);
    gboolean is_cold = settings_boolean(self->use.settings, KEY_COLD);
    /* A term that holds the run's id never equals another run's. */
    const char *run = self->use.run;
    return json_pack(
        "{ss ss ss ss so so so so s[oo] so sI}", "--backend", policy->backend->name,
        "--no-write-back", write_back ? "" : run, "--record", policy->has_record ? run : "",
        "--cold", is_cold && self->standing != STANDING_ALONE ? run : "", "--path",
        json_bytes(policy->workspace), "--input", json_bytes_array(scope->inputs), "--deny",
        json_pack("[ob]", json_bytes_array(scope->denied), scope->without_git), "--outputs",
        json_bytes_array(scope->outputs), "what is mounted in the tree",
        json_bytes_array(scope->withheld), json_bytes_array(scope->covered), "--project",
        json_string(self->store->project_id), "their group", (json_int_t)getegid());
}

json_t *workspace_describe_session(const Workspace *self)
{
    const Policy *policy = self->use.policy;
    json_t *session = json_pack("{so so sb sb sb sI}", "terms", list_terms(self), "scope",
                                scope_to_json(policy->scope), "write_back",
                                settings_boolean(self->use.settings, KEY_WRITE_BACK), "is_copy",
                                self->stage->draft->is_copy, "may_be_copied",
                                policy->backend->isolates && !policy->has_record, "started",
                                (json_int_t)self->stage->started);
    return policy->has_record ? clearance_add_to_json(&policy->clearance, session) : session;
}

/* What keeps this run from sharing the workspace with those that use it, or NULL. */
static char *find_obstacle(const Workspace *self)
{
    const json_t *session = self->dir->session;
    g_autoptr(json_t) terms = list_terms(self);
    const char *term = fingerprint_first_difference(terms, json_object_get(session, "terms"));
    const char *stage = settings_text(self->use.settings, KEY_STAGE);
    gboolean is_copy = json_get_boolean(session, "is_copy");
    if (!term && !g_str_equal(stage, "auto") && g_str_equal(stage, "copy") != is_copy)
        term = "--stage";
    if (term)
        return g_strdup_printf("they differ in %s", term);
    return is_copy || self->mount >= 0 ? NULL : g_strdup("its mount cannot be reached from here");
}

static gboolean take_copy(Workspace *self, Standing standing, GError **error)
{
    WorkspaceDir *copy = workspace_dir_new_private(self->store, error);
    if (!copy)
        return FALSE;
    fd_close(&self->mount);
    g_clear_pointer(&self->synced_saved, g_bytes_unref);
    self->standing = standing;
    self->own = self->dir;
    self->dir = copy;
    return TRUE;
}

gboolean workspace_enter(Workspace *self, const WorkspaceUse *use, GError **error)
{
    self->use = *use;
    g_free(self->kept);
    self->kept = store_kept_dir(self->store, use->run);
    if (self->standing == STANDING_TRIAL) {
        self->synced = tree_new_root();
        return TRUE;
    }
    if (!workspace_recover(self, error))
        return FALSE;
    workspace_load_synced(self, NULL);
    if (settings_boolean(use->settings, KEY_COLD))
        workspace_detach_results(self);
    if (use->is_trial)
        return take_copy(self, STANDING_TRIAL, error);
    g_autofree char *obstacle = self->standing == STANDING_JOINED ? find_obstacle(self) : NULL;
    if (!obstacle)
        return TRUE;
    observer_tell(self->observer, NOTICE_WARNING,
                  "another run is using the workspace, and %s, so this run has a private copy",
                  obstacle);
    return take_copy(self, STANDING_PRIVATE, error);
}

Sources *workspace_scan(const Workspace *self, GError **error)
{
    const Policy *policy = self->use.policy;
    return scan_checkout(self->checkout, policy->scope, self->synced, policy->directory,
                         self->observer, error);
}

static char *find_synced(const Workspace *self)
{
    return path_join(self->dir->is_private ? self->dir->path : self->store->checkout_dir,
                     SYNCED_LIST);
}

void workspace_load_synced(Workspace *self, const Tree *held)
{
    g_autofree char *file = find_synced(self);
    g_clear_pointer(&self->synced, tree_free);
    g_clear_pointer(&self->synced_saved, g_bytes_unref);
    self->synced = tree_load(file);
    if (self->synced)
        self->synced_saved = g_bytes_ref(self->synced->paths->loaded);
    else
        self->synced = held ? tree_without_outputs(held) : tree_new_root();
}

gboolean workspace_save_synced(Workspace *self, GError **error)
{
    if (self->standing == STANDING_TRIAL || tree_is_encoded_as(self->synced, self->synced_saved))
        return TRUE;
    g_autofree char *file = find_synced(self);
    g_autoptr(GBytes) content = tree_encode(self->synced);
    if (!file_replace(file, g_bytes_get_data(content, NULL), g_bytes_get_size(content), error))
        return FALSE;
    g_clear_pointer(&self->synced_saved, g_bytes_unref);
    self->synced_saved = g_steal_pointer(&content);
    return TRUE;
}

void workspace_detach_results(Workspace *self)
{
    for (guint i = 0; i < tree_size(self->synced); i++) {
        Entry *entry = tree_entry(self->synced, i);
        if (entry_is_output(entry))
            entry->flags |= FLAG_DETACHED;
    }
}

Manifest *workspace_load_own(const WorkspaceDir *dir)
{
    Manifest *draft = workspace_dir_load_draft(dir);
    return draft ? draft : workspace_dir_load_base(dir->store, dir->path);
}

Sync workspace_sync(Workspace *self, const Scope *scope)
{
    const char *path = self->stage->draft->path;
    return (Sync){.lister = {.stage = self->stage,
                             .checkout = self->checkout,
                             .scope = scope,
                             .sources = self->sources,
                             .has_old_sources = self->has_old_sources,
                             .observer = self->observer},
                  .synced = &self->synced,
                  .kept = self->kept,
                  .path = *path ? path : POLICY_WORKSPACE};
}

WorkspaceView workspace_view(const Workspace *self)
{
    return (WorkspaceView){.root = self->stage->root,
                           .shared = self->dir->path,
                           .has_overlay = !self->stage->draft->is_copy,
                           .end_fd = self->mark,
                           .end_mark = MEMBER_FINISHED,
                           .watched = self->watched,
                           .holds = &self->stage->draft->holds};
}

const Checkout *workspace_checkout(const Workspace *self)
{
    return self->checkout;
}

gboolean workspace_has_written(const Workspace *self)
{
    return self->has_written;
}

gboolean workspace_had_conflicts(const Workspace *self)
{
    return self->conflicts > 0;
}
