/* Turns a Choice into a stage that holds what the checkout has. */
#include "workspace/internal.h"

#include "base/error.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/presets.h"
#include "store/members.h"
#include "workspace/reading.h"

void start_clear(Start *start)
{
    g_free(start->reason);
    g_free(start->snapshot);
    g_clear_pointer(&start->changes, g_array_unref);
    g_clear_pointer(&start->before, tree_free);
    g_clear_pointer(&start->held, tree_free);
    json_decref(start->adopted);
}

static gboolean open_stage(Workspace *self, Choice *choice, const Manifest *composed, Tree *tree,
                           GError **error)
{
    WorkspaceDir *dir = self->dir;
    const Manifest *from = composed ? composed : choice->manifest;
    gboolean is_in_place = from && g_str_equal(from->dir, dir->draft_dir);
    if (!tree)
        tree = from ? g_steal_pointer(&choice->tree) : tree_new_root();
    dir->is_replaced |= !choice->continues;
    if (self->standing != STANDING_JOINED && !workspace_dir_set_phase(dir, PHASE_CHANGING, error)) {
        tree_free(tree);
        return FALSE;
    }
    self->stage =
        is_in_place ? stage_open(dir, g_steal_pointer(&choice->manifest), tree, self->mount, error)
                    : stage_create(dir, from, tree, self->is_copy, error);
    if (!self->stage)
        return FALSE;
    fd_close(&self->mount);
    self->stage->is_shared = self->standing == STANDING_JOINED;
    text_replace(&self->stage->draft->path, self->use.policy->workspace);
    return TRUE;
}

/* A package lock file that has changed, and is not the one that dependencies were installed
 * from. */
static char *find_new_lock(Manifest *draft, const GArray *changes)
{
    g_auto(GStrv) locks = presets_list("dependencies", "installed_lock_files");
    for (guint i = 0; i < changes->len; i++) {
        const Change *change = &g_array_index(changes, Change, i);
        if (!change->after ||
            !g_strv_contains((const char **)locks, path_name(change->after->path)))
            continue;
        for (guint j = 0; j < draft->steps->len; j++) {
            Step *step = draft->steps->pdata[j];
            const Tree *inputs =
                step->kind == STEP_DEPENDENCIES ? step_load_inputs(step, draft->dir) : NULL;
            const Entry *then = inputs ? tree_find(inputs, change->after->path) : NULL;
            if (entry_has(then, INPUT_READ) && !hash_equal(&then->hash, &change->after->hash))
                return g_strdup(then->path);
        }
    }
    return NULL;
}

static void describe(Workspace *self, const Choice *choice, const Tree *held, Start *start)
{
    Manifest *draft = self->stage->draft;
    const GPtrArray *adoptions = choice->adoptions;
    const Donor *donor =
        adoptions->len ? ((Adoption *)adoptions->pdata[adoptions->len - 1])->donor : NULL;
    start->is_copy = draft->is_copy;
    start->adopted = workspace_list_adopted(choice);
    start->snapshot = g_strdup(donor ? manifest_snapshot_id(donor->manifest)
                               : start->is_warm && draft->below->len > 0 ? draft->below->pdata[0]
                                                                         : NULL);
    start->before = donor ? tree_copy(donor->tree) : start->is_warm ? NULL : tree_new_root();
    start->changes = tree_diff(start->before ? start->before : held, self->sources->tree);
    self->is_warm = start->is_warm;
    self->is_proving = adoptions->len > 0;
    self->new_lock = find_new_lock(draft, start->changes);
    self->advice = g_strdup(choice->advice);
}

/* Other runs have written to the stage since its tree was saved. */
static gboolean catch_up(Workspace *self, const Sync *sync, GError **error)
{
    self->stage->started =
        self->standing == STANDING_JOINED ? json_get_integer(self->dir->session, "started") : 0;
    g_autoptr(Effects) effects = workspace_catch_up(sync, error);
    if (effects && effects->is_damaged && self->standing == STANDING_JOINED)
        return error_set(
            error,
            "files in the store have been changed or removed; end the other runs of this checkout");
    return effects != NULL;
}

static void plan_set_aside(Workspace *self, const Choice *choice, const ShareRequest *share_request,
                           MergeInput *how)
{
    Step *step = choice->sets_aside ? choice_find_own(share_request, self->stage->draft) : NULL;
    for (guint i = 0; step && i < choice->adoptions->len; i++)
        if (((Adoption *)choice->adoptions->pdata[i])->step->maker == step->maker)
            return;
    if (!step)
        return;
    how->set_aside = step->maker;
    how->set_aside_all = step->kind == STEP_CONFIGURE;
    observer_tell(self->observer,
                  self->standing == STANDING_JOINED ? NOTICE_WARNING : NOTICE_STATUS,
                  "`%s` last ran with other build variables or programs, so what it built is %s",
                  step->name, self->standing == STANDING_JOINED ? "dropped" : "set aside");
    account_restart(step, share_request->fingerprint);
}

static gboolean bring_in(Workspace *self, const Choice *choice, const ShareRequest *share_request,
                         MergeInput how, GError **error)
{
    Sync sync = workspace_sync(self, self->use.policy->scope);
    plan_set_aside(self, choice, share_request, &how);
    how.is_adopted = self->own && self->own->phase == PHASE_IN_USE && choice->manifest &&
                     !manifest_snapshot_id(choice->manifest);
    gboolean must_look =
        how.is_adopted || (self->standing == STANDING_JOINED &&
                           (how.set_aside || sync_has_news(self->synced, self->sources->tree)));
    return (!must_look || catch_up(self, &sync, error)) &&
           sync_in(&sync, how, &self->conflicts, error);
}

static void note_share_request(Workspace *self, const ShareRequest *share_request)
{
    Manifest *draft = self->stage->draft;
    const Request *request = share_request->request;
    if (!g_str_equal(draft->head, share_request->head))
        g_ptr_array_set_size(draft->sought, 0);
    if (share_request->has_asked_remote)
        strings_add_once(draft->sought, request->line ? request->line : request->tool);
    if (request->is_watched && self->standing == STANDING_ALONE)
        self->watched =
            reading_list_watched(self->stage->tree, self->use.policy->backend->isolates);
}

/* After this call, recovery can tell what a killed command did. */
static gboolean become_member(Workspace *self, GError **error)
{
    WorkspaceDir *dir = self->dir;
    if (self->standing == STANDING_TRIAL)
        return TRUE;
    if (self->standing == STANDING_JOINED) {
        json_object_set_new(dir->session, "overlapped", json_true());
        workspace_note_killed(self);
    } else {
        json_decref(dir->session);
        dir->session = workspace_describe_session(self);
    }
    dir->is_replaced = FALSE;
    if (!stage_save(self->stage, error) || !workspace_save_synced(self, error) ||
        !workspace_dir_set_phase(dir, PHASE_IN_USE, error))
        return FALSE;
    self->generation = dir->generation;
    self->member = members_add(dir->path, self->use.run, &self->mark, error);
    return self->member >= 0;
}

gboolean workspace_start(Workspace *self, Choice *choice, ShareRequest *share_request,
                         const Sources *sources, Start *start, GError **error)
{
    gboolean was_replaced = self->dir->is_replaced;
    Tree *tree = NULL;
    g_autoptr(Manifest) composed = workspace_adopt(self, choice, share_request, &tree);
    *start = (Start){.is_warm = choice->manifest || choice->adoptions->len > 0,
                     .reason = workspace_explain(self, choice, share_request)};
    self->sources = sources;
    if (!open_stage(self, choice, composed, tree, error))
        return FALSE;
    const Tree *held = start->held = tree_copy(self->stage->tree);
    describe(self, choice, held, start);
    MergeInput how = {.is_replaced = was_replaced || self->own || !choice->continues};
    if (!bring_in(self, choice, share_request, how, error))
        return FALSE;
    if (self->stage->touched)
        account_settle(self->stage, held);
    note_share_request(self, share_request);
    if (!become_member(self, error))
        return FALSE;
    workspace_dir_end_turn(self->dir);
    if (self->own)
        workspace_dir_end_turn(self->own);
    return TRUE;
}
