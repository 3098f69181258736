/* Chooses what a run starts from: the workspace as it is, a snapshot, or nothing. */
#include "share/decide.h"
#include "workspace/internal.h"

#include <unistd.h>

#include "base/error.h"
#include "base/path.h"
#include "share/search.h"
#include "workspace/foreign.h"
#include "workspace/layer.h"
#include "workspace/seal.h"

static gboolean is_busy(const WorkspaceDir *dir)
{
    return dir->phase == PHASE_IN_USE;
}

gboolean workspace_may_adopt(const Workspace *self)
{
    return self->standing == STANDING_ALONE && !settings_boolean(self->use.settings, KEY_COLD);
}

static gboolean has_shareable_steps(const Manifest *draft)
{
    for (guint i = 0; i < draft->steps->len; i++)
        if (!rule_judge(&(Candidate){.snapshot = draft, .step = draft->steps->pdata[i]}, NULL).miss)
            return TRUE;
    return FALSE;
}

/* Whether the run would change the draft in a way that loses a build which is worth keeping. */
static gboolean must_seal(const Workspace *self, const Manifest *draft, ShareRequest *share_request)
{
    const Clearance *granted = &share_request->policy->clearance;
    gboolean may_label = granted->domains->len > 0 && !clearance_covers(&draft->holds, granted);
    gboolean leaves_commit = !draft->is_copy && has_shareable_steps(draft) &&
                             !g_str_equal(draft->head, share_request->head);
    g_autoptr(GPtrArray) layers = manifest_layers(draft);
    return draft->is_copy != self->is_copy || (!draft->is_copy && foreign_layers(layers)) ||
           self->standing == STANDING_TRIAL ||
           !g_str_equal(draft->project_dir, self->store->project_dir) ||
           (draft->has_news &&
            (may_label || leaves_commit || !choice_may_continue(share_request, draft) ||
             choice_sets_aside(share_request, draft)));
}

/* Drops a draft that cannot be used, but first keeps the outputs that exist nowhere else. */
static gboolean give_up_draft(Workspace *self, WorkspaceDir *dir, GError **error)
{
    if (workspace_dir_has_dead_draft(dir))
        return workspace_dir_drop_draft(dir, error);
    g_autoptr(Manifest) draft = manifest_load(self->store, dir->draft_dir);
    g_autofree char *place = NULL;
    if (!workspace_dir_keep_layer(dir, !draft || draft->has_only_copies, &place, error))
        return FALSE;
    observer_tell(
        self->observer, NOTICE_WARNING,
        "the workspace's latest changes are damaged, or were not on disk when the machine stopped; "
        "results are copied in again from the checkout%s%s%s",
        place ? ", and the rest is kept in '" : "", place ? place : "", place ? "'" : "");
    dir->is_replaced = TRUE;
    return workspace_dir_drop_draft(dir, error);
}

static gboolean is_whole(const Manifest *draft)
{
    g_autofree char *tree = path_join(draft->dir, "tree");
    return access(tree, F_OK) == 0 && manifest_has_layers(draft);
}

/* Sets *own to the idle workspace's draft or base, if it has one. */
static gboolean load_idle(Workspace *self, WorkspaceDir *dir, ShareRequest *share_request,
                          Manifest **own, GError **error)
{
    g_autoptr(Manifest) draft = workspace_dir_load_draft(dir);
    if (draft && !is_whole(draft))
        g_clear_pointer(&draft, manifest_free);
    if (!draft && access(dir->draft_dir, F_OK) == 0 && !give_up_draft(self, dir, error))
        return FALSE;
    if (!layer_wants_copy(self->store, self->use.settings, draft && !draft->is_copy, self->observer,
                          &self->is_copy, error))
        return FALSE;
    g_autoptr(Manifest) base = draft ? NULL : workspace_dir_load_base(self->store, dir->path);
    const Manifest *present = draft ? draft : base;
    gboolean moves = present && !g_str_equal(present->project_dir, self->store->project_dir);
    if (draft ? !must_seal(self, draft, share_request) : !moves) {
        *own = draft ? g_steal_pointer(&draft) : g_steal_pointer(&base);
        return TRUE;
    }
    self->has_written = TRUE;
    *own = seal_workspace(dir, present, error);
    return *own != NULL;
}

/* Another run is writing to the draft, so only under namespaces is the draft fit to be copied.
 * Without fixed paths, outputs are valid only where they lie. */
static gboolean load_busy(Workspace *self, const WorkspaceDir *dir, Manifest **own, GError **error)
{
    if (json_get_boolean(dir->session, "may_be_copied"))
        *own = workspace_dir_load_draft(dir);
    else if (self->use.policy->backend->fixes_paths)
        *own = workspace_dir_load_base(self->store, dir->path);
    if (*own && !g_str_equal((*own)->project_dir, self->store->project_dir))
        g_clear_pointer(own, manifest_free);
    return layer_wants_copy(self->store, self->use.settings,
                            *own && !manifest_snapshot_id(*own) && !(*own)->is_copy, self->observer,
                            &self->is_copy, error);
}

static Choice *choose_joined(Workspace *self, ShareRequest *share_request, GError **error)
{
    g_autoptr(Choice) choice = choice_new();
    choice->manifest = workspace_dir_load_draft(self->dir);
    choice->tree = choice->manifest ? manifest_load_tree(choice->manifest) : NULL;
    if (!choice->tree) {
        error_set(error, "the metadata in '%s' is damaged; end the other runs of this checkout",
                  self->dir->path);
        return NULL;
    }
    choice->continues = TRUE;
    choice->sets_aside = choice_sets_aside(share_request, choice->manifest);
    choice_summarize(share_request, choice);
    self->is_copy = choice->manifest->is_copy;
    return g_steal_pointer(&choice);
}

static void find_floor(const Workspace *self, ShareRequest *share_request, Choice *choice)
{
    if (!self->is_copy && self->standing == STANDING_ALONE)
        choice->floor = search_floor(share_request, choice);
}

static Choice *choose_cold(Workspace *self, ShareRequest *share_request, GError **error)
{
    share_request->summary = summary_of(share_request->tree);
    if (self->standing == STANDING_ALONE)
        self->store->reset_at = time_now(CLOCK_REALTIME);
    if (!layer_wants_copy(self->store, self->use.settings, FALSE, self->observer, &self->is_copy,
                          error) ||
        (self->standing == STANDING_ALONE && !store_save_checkout(self->store, error)))
        return NULL;
    Choice *choice = choice_new();
    find_floor(self, share_request, choice);
    return choice;
}

/* A donor that is another checkout's draft has to be sealed first. The locks on all other drafts
 * are released. */
static gboolean seal_donors(Workspace *self, Choice *choice, GError **error)
{
    for (guint i = 0; i < choice->adoptions->len; i++) {
        Donor *donor = ((Adoption *)choice->adoptions->pdata[i])->donor;
        g_autoptr(WorkspaceDir) locked_dir = g_steal_pointer(&donor->locked_dir);
        if (!locked_dir)
            continue;
        g_autoptr(Manifest) draft = donor->manifest;
        self->has_written = TRUE;
        if (!(donor->manifest = seal_workspace(locked_dir, draft, error)))
            return FALSE;
        for (guint j = 0; j < tree_size(donor->tree); j++)
            tree_entry(donor->tree, j)->flags &= (guint16)~FLAG_IN_LAYER;
    }
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, choice->donors);
    for (gpointer donor; g_hash_table_iter_next(&iter, NULL, &donor);)
        if (donor)
            g_clear_pointer(&((Donor *)donor)->locked_dir, workspace_dir_free);
    return TRUE;
}

Choice *workspace_choose(Workspace *self, ShareRequest *share_request, GError **error)
{
    if (self->standing == STANDING_JOINED)
        return choose_joined(self, share_request, error);
    if (share_request->is_cold)
        return choose_cold(self, share_request, error);
    WorkspaceDir *dir = self->own ? self->own : self->dir;
    Manifest *own = NULL;
    share_request->only_own = self->standing == STANDING_PRIVATE || is_busy(dir);
    if (!(is_busy(dir) ? load_busy(self, dir, &own, error)
                       : load_idle(self, dir, share_request, &own, error))) {
        g_clear_pointer(&own, manifest_free);
        return NULL;
    }
    g_autoptr(Choice) choice = decide_start(share_request, own, self->synced);
    if (!choice->manifest && choice->adoptions->len == 0)
        find_floor(self, share_request, choice);
    return seal_donors(self, choice, error) ? g_steal_pointer(&choice) : NULL;
}
