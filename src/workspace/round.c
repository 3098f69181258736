#include "workspace/round.h"

#include <errno.h>

#include "base/error.h"
#include "base/path.h"
#include "base/text.h"
#include "tree/ignore.h"
#include "tree/rescan.h"
#include "tree/tree_file.h"

Rounds rounds_new(Workspace *workspace, DirWatch *outside)
{
    return (Rounds){.workspace = workspace,
                    .outside = outside,
                    .written = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
}

void rounds_clear(Rounds *self)
{
    g_clear_pointer(&self->sources, sources_free);
    g_hash_table_unref(self->written);
}

gboolean round_hears_of_rules(const DirWatch *outside)
{
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, outside->changed);
    for (gpointer path; g_hash_table_iter_next(&iter, &path, NULL);)
        if (ignore_is_rule_file(path) || g_str_has_suffix(path, "/info/exclude"))
            return TRUE;
    return outside->has_lost;
}

static Sync make_sync(const Rounds *self)
{
    Sync sync = workspace_sync(self->workspace, self->workspace->use.policy->scope);
    if (self->sources)
        sync.lister.sources = self->sources;
    sync.lister.has_old_sources &= !self->sources;
    return sync;
}

static gboolean is_behind_link(int root, const char *path)
{
    const char *name;
    auto_fd int parent = file_open_parent_at(root, path, &name);
    return parent < 0 && (errno == ELOOP || errno == ENOTDIR);
}

/* A command could lift an ignore rule for a moment, to plant a hidden file that git will not show.
 * So what the checkout's own rules ignore is left for the end of the run to judge. git answers for
 * no path behind a symlink, so such a path waits until its directory has been synced out. */
static gboolean overlook_hidden(const Workspace *workspace, GError **error)
{
    Tree *tree = workspace->stage->tree;
    g_autoptr(GPtrArray) hidden = g_ptr_array_new();
    gboolean has_any = FALSE;
    for (guint i = 0; i < tree_size(tree); i++) {
        Entry *entry = tree_entry(tree, i);
        if (!entry_has(entry, FLAG_FRESH) || !entry_is_source(entry) ||
            !(*entry->path == '.' || strstr(entry->path, "/.")) ||
            entry_is_file(tree_find(workspace->synced, entry->path)))
            continue;
        has_any = TRUE;
        if (is_behind_link(workspace->sources->root, entry->path))
            entry->kind = ENTRY_NONE;
        else
            g_ptr_array_add(hidden, (char *)entry->path);
    }
    if (!has_any)
        return TRUE;
    g_autoptr(GHashTable) ignored =
        ignore_match(workspace->checkout, workspace->checkout->root, hidden, error);
    for (guint i = 0; i < hidden->len; i++)
        if (!ignored || g_hash_table_contains(ignored, hidden->pdata[i]))
            tree_find(tree, hidden->pdata[i])->kind = ENTRY_NONE;
    tree_finish(tree);
    return ignored != NULL;
}

static Effects *look_inside(Rounds *self, GError **error)
{
    Workspace *workspace = self->workspace;
    Sync sync = make_sync(self);
    workspace->stage->started = json_get_integer(workspace->dir->session, "started");
    g_autoptr(Effects) effects = workspace_catch_up(&sync, error);
    if (!effects)
        return NULL;
    const char *trouble = workspace_find_trouble(workspace, effects, workspace->sources->root);
    self->has_stopped = trouble != NULL;
    if (trouble)
        error_set(error, "%s", trouble);
    return !trouble && overlook_hidden(workspace, error) ? g_steal_pointer(&effects) : NULL;
}

/* The command's label, and so whether results may leave the workspace, is not known until the
 * command has ended. */
static gboolean carry_out(Rounds *self, Round *round, GError **error)
{
    Workspace *workspace = self->workspace;
    g_autoptr(Effects) effects = look_inside(self, error);
    if (!effects)
        return FALSE;
    Sync sync = make_sync(self);
    gboolean write_back = settings_boolean(workspace->use.settings, KEY_WRITE_BACK);
    SyncOut what = {.root = workspace->sources->root,
                    .with_sources = write_back,
                    .with_results = write_back && !workspace->use.policy->has_record,
                    .found = effects->found,
                    .written = self->written};
    SyncedOut out = {0};
    gboolean done = workspace_sync_out(workspace, &sync, what, &out, error);
    if (workspace->own)
        workspace_dir_end_turn(workspace->own);
    Tree *tree = workspace->stage->tree;
    for (guint i = 0; i < tree_size(tree); i++)
        tree_entry(tree, i)->flags &= FLAGS_STORED;
    self->conflicts += out.conflicts;
    round->has_carried |= out.written > 0;
    round->must_scan |= out.conflicts > 0;
    return done;
}

/* An ignore file that is being saved is empty or missing for a moment. A scan made then would take
 * the user's secrets for sources. */
static gboolean look_outside(Rounds *self, Round *round, GError **error)
{
    Workspace *workspace = self->workspace;
    DirWatch *outside = self->outside;
    gboolean is_known = !round->must_scan && self->sources && !outside->has_structure &&
                        !outside->has_lost &&
                        rescan_files(self->sources, workspace->synced, outside->changed);
    dir_watch_forget(outside);
    if (is_known)
        return TRUE;
    round->is_quiet_inside = FALSE; /* a scan takes time, and may drop intermediates */
    g_clear_pointer(&self->sources, sources_free);
    g_autoptr(Sources) sources = workspace_scan(workspace, error);
    if (!sources)
        return FALSE;
    if (!store_checkout_is_at(workspace->store, sources->root)) {
        self->has_stopped = TRUE;
        return error_set(error, "the checkout in which the run started has gone");
    }
    dir_watch_read(outside);
    round->is_postponed = round_hears_of_rules(outside);
    if (!round->is_postponed)
        self->sources = g_steal_pointer(&sources);
    return TRUE;
}

/* Outputs that are made while the sources change match no single state of the sources. */
static gboolean bring_in(Rounds *self, Round *round, GError **error)
{
    Workspace *workspace = self->workspace;
    Stage *stage = workspace->stage;
    if (!sync_has_news(workspace->synced, self->sources->tree)) {
        tree_free(workspace->synced);
        workspace->synced = tree_copy(self->sources->tree);
        return TRUE;
    }
    g_autoptr(Effects) effects = NULL;
    if (!round->is_quiet_inside && !(effects = look_inside(self, error)))
        return FALSE;
    Sync sync = make_sync(self);
    g_autoptr(Tree) held = tree_copy(stage->tree);
    stage->touched = FALSE;
    gboolean done = sync_in(&sync, (MergeInput){0}, &self->conflicts, error);
    /* The command may have written a file unheard, as through a mapping, and so kept the user's
     * out. */
    round->is_postponed =
        round->is_quiet_inside && sync_has_news(workspace->synced, self->sources->tree);
    if (done && !stage->touched)
        return TRUE;
    round->has_carried = TRUE;
    json_object_set_new(workspace->dir->session, "overlapped", json_true());
    workspace->dir->changed = moment_now();
    account_settle(stage, held);
    return done && stage_save(stage, error);
}

static gboolean carry(Rounds *self, Round *round, GError **error)
{
    if (!round->is_quiet_inside && !carry_out(self, round, error))
        return FALSE;
    dir_watch_read(self->outside);
    round->is_postponed = round_hears_of_rules(self->outside);
    if (round->is_postponed || !(round->must_scan || dir_watch_has_heard(self->outside)))
        return TRUE;
    return look_outside(self, round, error) && (!self->sources || bring_in(self, round, error));
}

gboolean round_make(Rounds *self, Round *round, GError **error)
{
    Workspace *workspace = self->workspace;
    WorkspaceDir *dir = workspace->dir;
    gint64 generation = workspace->generation;
    if (!workspace_resume(workspace, error)) {
        self->has_stopped = TRUE;
        workspace_dir_end_turn(dir);
        return FALSE;
    }
    text_replace(&self->outside->root, workspace->checkout->root);
    /* Another run may have synced files that the last scan did not see. */
    if (dir->generation != generation)
        g_clear_pointer(&self->sources, sources_free);
    workspace->stage->is_shared = TRUE;
    /* A later round must not overwrite the files that this round puts in kept/. */
    g_autofree char *name = store_name_run();
    g_free(workspace->kept);
    workspace->kept = store_kept_dir(workspace->store, name);

    gboolean done = carry(self, round, error);
    if (!done)
        g_clear_pointer(&self->sources, sources_free);
    if (round->has_carried || !tree_is_encoded_as(workspace->synced, workspace->synced_saved))
        done = workspace_save_synced(workspace, done ? error : NULL) &&
               workspace_dir_set_phase(dir, PHASE_IN_USE, done ? error : NULL) && done;
    workspace->generation = dir->generation;
    workspace_dir_end_turn(dir);
    return done;
}
