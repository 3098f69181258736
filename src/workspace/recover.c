/* Finishes what killed runs have left.
 *
 * The edits of a command that had ended are written back, and those of one that had not go to
 * kept/. Outputs stay in the workspace, and no other checkout gets them. */
#include "workspace/internal.h"

#include <errno.h>
#include <unistd.h>

#include "base/dir.h"
#include "base/error.h"
#include "base/text.h"
#include "store/members.h"

void workspace_note_killed(Workspace *self)
{
    g_autoptr(GPtrArray) members = members_list(self->dir->path, self->use.run);
    for (guint i = 0; i < members->len; i++) {
        const Member *member = members->pdata[i];
        if (member->is_alive)
            continue;

        if (!member->has_finished)
            observer_tell(self->observer, NOTICE_WARNING,
                          "a run that shared this workspace was killed, and its edits stay; what "
                          "they replace is kept under '%s/kept'",
                          self->store->path);
        members_remove(self->dir->path, member->run);
    }
}

static gboolean has_finished(const GPtrArray *members)
{
    for (guint i = 0; i < members->len; i++)
        if (((Member *)members->pdata[i])->has_finished)
            return TRUE;
    return FALSE;
}

static void remove_outputs(const Stage *stage)
{
    for (guint i = 0; i < tree_size(stage->tree); i++) {
        const Entry *entry = tree_entry(stage->tree, i);
        const char *name;
        auto_fd int parent =
            entry_is_output(entry) && (entry_is_file(entry) || entry_has(entry, FLAG_UNIT))
                ? stage_open_parent(stage, entry->path, &name)
                : -1;
        if (parent >= 0)
            dir_remove_at(parent, name);
    }
}

static gboolean open_draft(Workspace *self, GError **error)
{
    g_autoptr(Manifest) draft = manifest_load(self->store, self->dir->draft_dir);
    Tree *tree = draft ? manifest_load_tree(draft) : NULL;
    if (!tree)
        return error_set(error, "its metadata is damaged");
    workspace_load_synced(self, tree);
    self->stage = stage_open(self->dir, g_steal_pointer(&draft), tree, -1, error);
    if (self->stage)
        self->stage->started = json_get_integer(self->dir->session, "started");
    return self->stage != NULL;
}

static gboolean finish_runs(Workspace *self, const GPtrArray *members, gboolean is_reset,
                            GError **error)
{
    const json_t *session = self->dir->session;
    /* After a restart, the files may be torn. */
    gboolean is_durable = workspace_dir_is_durable(self->dir);
    gboolean is_whole = is_durable && has_finished(members);
    if (!open_draft(self, error))
        return FALSE;
    Manifest *draft = self->stage->draft;
    g_auto(Clearance) granted = clearance_from_json(session);
    clearance_raise(&draft->holds, &granted);
    g_autoptr(Scope) scope = scope_from_json(json_object_get(session, "scope"));
    CarryBack how = {.scope = scope,
                     .unfinished = is_whole ? NULL : "an earlier run was killed",
                     .write_back = members->len > 0 && json_get_boolean(session, "write_back")};
    g_autoptr(Effects) effects = NULL;
    g_autoptr(GError) cause = NULL;
    SyncedOut out;
    gboolean done = workspace_carry_back(self, &how, &effects, &(Accounted){0}, &out, &cause);
    if (!done && effects && is_reset) {
        remove_outputs(self->stage);
        Sync sync = workspace_sync(self, scope);
        done = sync_keep_unfinished(&sync, &(guint){0}, NULL);
    }
    if (!done) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return FALSE;
    }
    if (out.written > 0)
        observer_tell(self->observer, NOTICE_WARNING,
                      "an earlier run was cut short after its command; wrote back %u file%s now",
                      out.written, text_plural(out.written));

    self->stage->touched = TRUE;
    if (is_durable && !is_reset)
        return workspace_put_away(self, scope, error);
    /* Neither of the next calls needs room on the disk. The next run finds that the draft cannot be
     * used. */
    workspace_save_synced(self, NULL);
    stage_close(self->stage);
    members_remove_dead(self->dir->path);
    self->dir->changed = self->dir->phase_began;
    self->dir->changed.uptime = G_MAXINT64;
    return is_reset || self->dir->is_private
               ? workspace_dir_drop_draft(self->dir, error)
               : workspace_dir_set_phase(self->dir, PHASE_IDLE, error);
}

/* A draft that cannot be read must not block every later run, nor be thrown away unseen. */
static gboolean keep_whole(Workspace *self, const GError *cause, GError **error)
{
    g_autofree char *place = NULL;
    g_autoptr(Manifest) draft = manifest_load(self->store, self->dir->draft_dir);
    if (!workspace_dir_keep_layer(self->dir, draft && draft->has_only_copies, &place, error))
        return FALSE;
    if (place)
        observer_tell(self->observer, NOTICE_WARNING,
                      "cannot finish an earlier run (%s); what it wrote is kept in '%s'",
                      cause->message, place);
    self->dir->is_replaced = TRUE;
    return workspace_dir_drop_draft(self->dir, error);
}

static gboolean recover(const Workspace *owner, WorkspaceDir *dir, gboolean is_reset,
                        GError **error)
{
    g_autoptr(GPtrArray) members = members_list(dir->path, NULL);
    if (dir->phase == PHASE_IDLE || members_find_alive(members))
        return TRUE;
    g_autofree char *kept = members->len > 0
                                ? store_kept_dir(owner->store, ((Member *)members->pdata[0])->run)
                                : g_strdup(owner->kept);
    Workspace self = {.store = owner->store,
                      .checkout = owner->checkout,
                      .observer = owner->observer,
                      .kept = kept,
                      .dir = dir,
                      .own = dir->is_private ? owner->dir : NULL,
                      .mount = -1,
                      .member = -1,
                      .mark = -1};
    g_autoptr(GError) cause = NULL;
    g_autoptr(Manifest) draft = members->len > 0 ? NULL : workspace_dir_load_draft(dir);
    gboolean is_worth_it = members->len > 0 || (draft && !dir->is_private && !dir->is_replaced);
    gboolean done = is_worth_it ? finish_runs(&self, members, is_reset, &cause)
                    : dir->is_private || dir->is_replaced || access(dir->draft_dir, F_OK) < 0
                        ? workspace_dir_drop_draft(dir, &cause)
                        : error_set(&cause, "its metadata is damaged");
    g_clear_pointer(&self.stage, stage_free);
    g_clear_pointer(&self.synced, tree_free);
    g_clear_pointer(&self.synced_saved, g_bytes_unref);
    if (!done && !is_reset && (cause->code == ENOSPC || cause->code == EDQUOT))
        return error_set(
            error, "cannot finish an earlier run: %s; 'berth reset' drops this checkout's outputs",
            cause->message);
    return done || keep_whole(&self, cause, error);
}

gboolean workspace_recover_all(Workspace *self, gboolean is_reset, GError **error)
{
    self->has_written |= self->dir->phase != PHASE_IDLE;
    if (self->standing == STANDING_ALONE && !recover(self, self->dir, is_reset, error))
        return FALSE;
    g_autoptr(GPtrArray) paths = workspace_dir_list_private(self->store);
    for (guint i = 0; i < paths->len; i++) {
        g_autoptr(WorkspaceDir) copy = workspace_dir_visit(self->store, paths->pdata[i], NULL);
        if (copy && !recover(self, copy, is_reset, error))
            return FALSE;
    }
    return TRUE;
}

gboolean workspace_recover(Workspace *self, GError **error)
{
    return workspace_recover_all(self, FALSE, error);
}
