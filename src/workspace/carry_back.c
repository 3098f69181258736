/* Carries the commands' changes from the stage to the checkout, or to kept/. */
#include "workspace/internal.h"

#include <fcntl.h>

#include "base/error.h"
#include "base/path.h"
#include "base/text.h"
#include "sandbox/in_place.h"
#include "store/members.h"
#include "tree/tree_file.h"
#include "workspace/damage.h"
#include "workspace/export.h"
#include "workspace/owners.h"

Effects *workspace_catch_up(const Sync *sync, GError **error)
{
    g_autoptr(Effects) effects = collect_changes(&sync->lister, error);
    return effects && account_for(&sync->lister, effects, NULL, &(Accounted){0}, error)
               ? g_steal_pointer(&effects)
               : NULL;
}

/* Adopted results that the command has not brought up to date may have been built from other
 * sources. */
static void settle_unproven(Stage *stage, gboolean are_proved)
{
    Manifest *draft = stage->draft;
    if (!draft->unproven || (!are_proved && stage->is_shared))
        return;
    for (guint i = 0; !are_proved && i < tree_size(stage->tree); i++) {
        Entry *entry = tree_entry(stage->tree, i);
        const char *name;
        auto_fd int parent = entry->maker == draft->unproven && entry_is_file(entry) &&
                                     entry_is_output(entry) && entry->role != ROLE_INTERMEDIATE &&
                                     !entry_has(entry, FLAG_FRESH)
                                 ? stage_open_parent(stage, entry->path, &name)
                                 : -1;
        if (parent >= 0 && unlinkat(parent, name, 0) == 0)
            entry->kind = ENTRY_NONE;
    }
    if (!are_proved) {
        owners_spoil(steps_find_maker(draft->steps, draft->unproven));
        tree_finish(stage->tree);
        stage->tree_changed = stage->touched = TRUE;
    }
    draft->unproven = 0;
}

static gboolean account(const Sync *sync, const CarryBack *how, const Effects *effects,
                        gboolean is_clear, Accounted *accounted, GError **error)
{
    Stage *stage = sync->lister.stage;
    SoleRun sole_run = how->sole_run ? *how->sole_run : (SoleRun){0};
    if (how->sole_run) {
        stage->draft->summary = effects->sources_changed || !is_clear
                                    ? summary_of(stage->tree)
                                    : sole_run.share_request->summary;
        sole_run.sources = stage->draft->summary.sources;
    } else {
        stage->draft->summary = (Summary){0};
    }
    settle_unproven(stage, how->proves);
    return account_for(&sync->lister, effects, how->sole_run && is_clear ? &sole_run : NULL,
                       accounted, error);
}

static gboolean hold_back(Workspace *self, const Sync *sync, const CarryBack *how,
                          const char *cause, GError **error)
{
    guint files = 0;
    if (!how->write_back)
        return TRUE;
    if (self->stage->is_shared) {
        observer_tell(self->observer, NOTICE_WARNING,
                      "%s, but other runs share its workspace, so its edits stay; the last of them "
                      "writes those back, and "
                      "keeps what they replace under '%s/kept'",
                      cause, self->store->path);
        return TRUE;
    }
    if (!sync_keep_unfinished(sync, &files, error))
        return error_prefix(error, "%s, so nothing is written back", cause);
    if (files > 0)
        observer_tell(self->observer, NOTICE_WARNING,
                      "%s, so nothing is written back; the %u file%s that it changed wait%s in "
                      "'%s/unfinished'",
                      cause, files, text_plural(files), files == 1 ? "s" : "", self->kept);
    else
        observer_tell(self->observer, NOTICE_WARNING, "%s, so nothing is written back", cause);
    return TRUE;
}

/* The checkout's own workspace has to learn of the results that a private copy has added. Results
 * that the copy changed look like the user's edits, and are taken in as such. */
static gboolean hand_over(const Workspace *self, GError **error)
{
    g_autofree char *file = path_join(self->store->checkout_dir, SYNCED_LIST);
    g_autoptr(Tree) theirs = tree_load(file);
    if (!theirs)
        return TRUE;
    g_autoptr(Tree) added = tree_new_beside(theirs);
    for (TreeWalk walk = {.trees = {self->synced, theirs}}; tree_walk_next(&walk);) {
        const Entry *mine = walk.at[0], *other = walk.at[1];
        if (!entry_is_output(mine) || entry_has(mine, FLAG_DETACHED) ||
            (other && other->kind == mine->kind && other->role != ROLE_UNSEEN &&
             !entry_has(other, FLAG_DETACHED)))
            continue;
        tree_add_copy(added, mine)->flags |= FLAG_INCOMING;
    }
    if (tree_size(added) == 0)
        return TRUE;
    tree_add_all(theirs, added);
    tree_finish(theirs);
    /* Runs in that workspace read the synced list again once the lock file has changed. */
    return tree_save(theirs, file, error) &&
           workspace_dir_set_phase(self->own, self->own->phase, error);
}

gboolean workspace_sync_out(Workspace *self, const Sync *sync, SyncOut what, SyncedOut *out,
                            GError **error)
{
    what.with_results &= self->stage->draft->holds.label == LABEL_PUBLIC;
    what.only_fresh = self->dir->is_private;
    if (self->own && !workspace_dir_take_turn(self->own, error))
        return FALSE;
    if (!sync_out(sync, &what, out, error))
        return error_prefix(error, "the command's changes wait in the workspace for the next run");
    return !self->own || !self->dir->is_private || hand_over(self, error);
}

static gboolean carry_out(Workspace *self, const Sync *sync, const CarryBack *how,
                          const Effects *effects, int root, SyncedOut *out, GError **error)
{
    const Policy *policy = self->use.policy;
    g_autoptr(GError) missing = NULL;
    g_autoptr(GPtrArray) exports = NULL;
    if (how->with_exports && policy->exports->len > 0 &&
        !(exports = export_prepare(sync, policy->exports, error)))
        return FALSE;
    if (exports && how->succeeded)
        export_check_found(exports, policy->required_exports, &missing);

    SyncOut what = {.root = root,
                    .with_sources = how->write_back,
                    .with_results = how->write_back,
                    .exports = exports,
                    .found = effects->found};
    if (!workspace_sync_out(self, sync, what, out, error))
        return FALSE;
    if (missing)
        observer_tell(self->observer, NOTICE_WARNING, "%s", missing->message);
    out->conflicts += missing != NULL;
    return TRUE;
}

const char *workspace_find_trouble(Workspace *self, const Effects *effects, int root)
{
    if (effects->is_damaged || !damage_has_landmarks(self->stage)) {
        self->dir->is_replaced = TRUE;
        return "files in the store were changed or removed during the run";
    }
    if (root < 0 || !store_checkout_is_at(self->store, root))
        return "the checkout in which the run started has gone";
    if ((effects->sources_changed || effects->outputs_changed) && damage_is_store_full(self->stage))
        return "the store's disk is full, which may have cut the command's writes short";
    return NULL;
}

gboolean workspace_carry_back(Workspace *self, const CarryBack *how, Effects **effects,
                              Accounted *accounted, SyncedOut *out, GError **error)
{
    Stage *stage = self->stage;
    Sync sync = workspace_sync(self, how->scope);
    g_autoptr(GError) lost_link = NULL;
    *out = (SyncedOut){0};
    if (!stage->is_shared &&
        !in_place_restore(self->dir->path, self->kept, &stage->ended, &lost_link))
        observer_tell(self->observer, NOTICE_WARNING, "%s", lost_link->message);
    if (!(*effects = collect_changes(&sync.lister, error)) ||
        !lister_list_outputs(&sync.lister, error))
        return FALSE;

    /* The checkout may have been moved since it was scanned. */
    auto_fd int root = self->sources ? fcntl(self->sources->root, F_DUPFD_CLOEXEC, 0)
                                     : open(self->checkout->root, O_PATH | O_DIRECTORY | O_CLOEXEC);
    const char *trouble = workspace_find_trouble(self, *effects, root);
    gboolean is_clear =
        !trouble && !how->unfinished && !json_get_boolean(self->dir->session, "overlapped");
    if (!account(&sync, how, *effects, is_clear, accounted, error))
        return FALSE;
    if (!trouble && !how->unfinished) {
        gboolean done = carry_out(self, &sync, how, *effects, root, out, error);
        out->conflicts += lost_link != NULL;
        return done;
    }
    out->conflicts = trouble != NULL;

    return (!trouble && !(*effects)->sources_changed && !(*effects)->outputs_changed) ||
           hold_back(self, &sync, how, trouble ? trouble : how->unfinished, error);
}

/* A private copy is deleted when its run ends, with all its outputs. */
static gboolean discard_private(Workspace *self, const Sync *sync, GError **error)
{
    g_autoptr(GPtrArray) only_copies = g_ptr_array_new();
    sync_find_only_copies(sync, only_copies);
    for (guint i = only_copies->len; i-- > 0;)
        if (!entry_has(only_copies->pdata[i], FLAG_FRESH))
            g_ptr_array_remove_index(only_copies, i);
    if (!sync_keep_discarded(sync, only_copies, "a private copy ends with its run", error))
        return FALSE;
    stage_close(self->stage);
    return workspace_dir_drop_draft(self->dir, error);
}

gboolean workspace_put_away(Workspace *self, const Scope *scope, GError **error)
{
    Stage *stage = self->stage;
    WorkspaceDir *dir = self->dir;
    Sync sync = workspace_sync(self, scope);
    if (!dir->is_private) {
        gboolean is_saved = tree_is_encoded_as(self->synced, self->synced_saved);
        if (stage->tree_changed || !is_saved)
            stage->draft->has_only_copies = sync_find_only_copies(&sync, NULL);
        if ((!is_saved && !workspace_save_synced(self, error)) || !stage_save(stage, error))
            return FALSE;
    }
    if (self->member >= 0)
        members_remove(dir->path, self->use.run);
    fd_close(&self->member);
    if (dir->is_private)
        return discard_private(self, &sync, error);
    if (stage->touched) {
        dir->changed = moment_now();
        self->has_written = TRUE;
    }
    if (!stage->is_shared)
        members_remove_dead(dir->path);
    stage_close(stage);
    return workspace_dir_set_phase(dir, stage->is_shared ? PHASE_IN_USE : PHASE_IDLE, error);
}
