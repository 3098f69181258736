/* After the command: carries its changes back, updates the manifest, and seals when that pays. */
#include "workspace/internal.h"

#include <errno.h>

#include "base/error.h"
#include "base/path.h"
#include "base/text.h"
#include "store/members.h"
#include "store/open.h"
#include "store/step_index.h"
#include "store/tally.h"
#include "workspace/hints.h"
#include "workspace/seal.h"

enum {
    /* Every run checks and walks the writable layer, so one with more entries is sealed. */
    MAX_LAYER_ENTRIES = 1000
};

static gboolean succeeded(const CommandEnd *end)
{
    return end->launched && end->status == 0;
}

static void update_manifest(const Workspace *self, const CommandEnd *end, const Effects *effects)
{
    Manifest *draft = self->stage->draft;
    draft->names_real_paths = (draft->names_real_paths && draft->steps->len > 0) ||
                              (effects->outputs_changed && end->names_real_paths);
    draft->shared = !self->store->unshared;
    text_replace(&draft->checkout, self->store->checkout_root);
    text_replace(&draft->head, self->sources->head);
    text_replace(&draft->branch, self->sources->branch ? self->sources->branch : "");
    if (self->stage->touched)
        draft->made = time_now(CLOCK_REALTIME);
}

/* Takes over `checkout`. */
static void replace_checkout(Workspace *self, Checkout *checkout)
{
    g_clear_pointer(&self->moved, checkout_free);
    self->checkout = self->moved = checkout;
    text_replace(&self->store->checkout_root, checkout->root);
}

/* The command's new sources have to be told from its outputs, and kept, even if the repository has
 * gone with the checkout. The workspace's .gitignore files then decide alone. */
static gboolean do_without_lost_git(Workspace *self, GError **error)
{
    const Checkout *checkout = self->checkout;
    if (!checkout->git_dir || access(checkout->git_dir, F_OK) == 0)
        return TRUE;
    Checkout *plain = g_new0(Checkout, 1);
    plain->root = g_strdup(checkout->root);
    replace_checkout(self, plain);
    return store_lend_empty_repository(self->store, plain, error);
}

gboolean workspace_resume(Workspace *self, GError **error)
{
    if (!workspace_dir_take_turn(self->dir, error))
        return errno == ENOENT || (error && (*error)->code == ENOENT)
                   ? error_prefix(
                         error, "the store was deleted during the run, so nothing is written back")
                   : FALSE;
    Checkout *moved = checkout_find_moved(self->checkout, self->sources->root);
    if (moved)
        replace_checkout(self, moved);
    if (self->dir->generation != self->generation) {
        self->has_old_sources = TRUE;
        if (!stage_reload(self->stage, error))
            return FALSE;
        workspace_load_synced(self, self->stage->tree);
    }
    return TRUE;
}

/* From a private copy, only what this run's command wrote is synced out or kept. Under --follow,
 * the follower may have collected those files already. */
static void mark_own_outputs(const Stage *stage)
{
    for (guint i = 0; i < tree_size(stage->tree); i++) {
        Entry *entry = tree_entry(stage->tree, i);
        if (entry_is_output(entry) && (!entry->stat.ctime || entry->stat.ctime > stage->started))
            entry->flags |= FLAG_FRESH;
    }
}

/* Other runs, and the follower, may have had turns while the command ran. */
static gboolean take_over(Workspace *self, GError **error)
{
    gboolean was_followed = self->follower != 0;
    Following following = workspace_stop_following(self);
    self->conflicts += following == FOLLOWING_CONFLICTS;
    if (!workspace_resume(self, error) || !do_without_lost_git(self, error))
        return FALSE;
    if (following == FOLLOWING_DIED) {
        observer_tell(self->observer, NOTICE_WARNING, "--follow was killed during the run");
        json_object_set_new(self->dir->session, "overlapped", json_true());
    }
    self->stage->touched |= was_followed && self->dir->generation != self->generation;
    if (was_followed && self->dir->is_private)
        mark_own_outputs(self->stage);

    g_autoptr(GPtrArray) others = members_list(self->dir->path, self->use.run);
    self->stage->is_shared = members_find_alive(others) != NULL;
    workspace_note_killed(self);
    return TRUE;
}

static gboolean is_heavy(const Stage *stage)
{
    guint count = 0;
    for (guint i = 0; !stage->draft->is_copy && i < tree_size(stage->tree); i++)
        count += entry_has(tree_entry(stage->tree, i), FLAG_IN_LAYER) != 0;
    return count > MAX_LAYER_ENTRIES;
}

/* The first snapshot of a chain gives other checkouts the sources. */
static gboolean seal_or_index(Workspace *self, const Accounted *accounted, GError **error)
{
    const Manifest *draft = self->stage->draft;
    gboolean is_first = !draft->is_copy && draft->below->len == 0;
    if (self->dir->is_replaced || !(accounted->is_milestone || is_first || is_heavy(self->stage)))
        return !accounted->has_news ||
               step_index_publish(self->store, draft, self->dir->path, error);
    self->has_written = TRUE;
    g_autoptr(Manifest) sealed = seal_workspace(self->dir, draft, error);
    return sealed != NULL;
}

static void give_hints(Workspace *self, const ShareRequest *share_request, const CommandEnd *end,
                       const Effects *effects)
{
    Sync sync = workspace_sync(self, self->use.policy->scope);

    if (effects->sources_changed && !end->was_killed &&
        settings_boolean(self->use.settings, KEY_WRITE_BACK))
        hints_mention_products(&sync);
    hints_mention_lent(&sync, effects->lent);
    if (end->launched && (!self->is_warm || !succeeded(end)))
        hints_mention_backend(&sync, self->use.policy->backend, end->sighting->programs);
    if (effects->installed && succeeded(end))
        hints_mention_install(&sync, effects->installed, self->use.policy->exports);
    if (self->new_lock && !effects->installed && !share_request->request->family)
        observer_tell(self->observer, NOTICE_WARNING,
                      "the installed dependencies come from another %s; install them again",
                      self->new_lock);
    if (self->advice && !succeeded(end) && !end->was_killed)
        observer_tell(self->observer, NOTICE_WARNING, "%s", self->advice);
    if (effects->outputs_changed && self->stage->draft->holds.label != LABEL_PUBLIC)
        hints_mention_labelled(&sync);
    if (self->standing == STANDING_PRIVATE)
        hints_mention_private(&sync);
}

gboolean workspace_finish(Workspace *self, ShareRequest *share_request, const CommandEnd *end,
                          gboolean *is_complete, GError **error)
{
    if (!take_over(self, error))
        return FALSE;
    Manifest *draft = self->stage->draft;
    clearance_raise(&draft->holds, end->holds);
    SoleRun sole_run = {.share_request = share_request,
                        .sighting = end->sighting,
                        .succeeded = succeeded(end),
                        .took_ms = end->took_ms};
    CarryBack how = {.scope = self->use.policy->scope,
                     .sole_run = &sole_run,
                     .unfinished = end->was_killed ? "the command was killed" : NULL,
                     .write_back = settings_boolean(self->use.settings, KEY_WRITE_BACK),
                     .with_exports = end->launched,
                     .succeeded = succeeded(end),
                     .proves = self->is_proving && succeeded(end)};
    g_autoptr(Effects) effects = NULL;
    Accounted accounted;
    SyncedOut out;
    if (!workspace_carry_back(self, &how, &effects, &accounted, &out, error))
        return FALSE;
    *is_complete = out.conflicts == 0;

    if (end->launched)
        tally_add(self->store, self->is_warm, accounted.saved_ms);
    give_hints(self, share_request, end, effects);
    update_manifest(self, end, effects);
    if (!workspace_put_away(self, how.scope, error))
        return FALSE;
    return self->dir->is_private || self->stage->is_shared ||
           seal_or_index(self, &accounted, error);
}
