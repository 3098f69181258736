#include "workspace/sync.h"

#include "base/path.h"
#include "base/text.h"
#include "policy/policy.h"
#include "tree/known.h"
#include "workspace/apply.h"
#include "workspace/damage.h"

void relocations_init(Relocations *self, const Store *store, const char *path, const char *real)
{
    const char *root = store->checkout_root;
    char *home = path_join(store->checkout_dir, "volumes/home/data");
    *self =
        (Relocations){.home = home,
                      .outward = {{.from = path, .to = root},
                                  {.from = real, .to = root},
                                  {.from = POLICY_HOME, .to = home}},
                      .inward = {{.from = root, .to = path}, {.from = home, .to = POLICY_HOME}}};
}

void relocations_clear(Relocations *self)
{
    g_free(self->home);
}

gboolean sync_keep_discarded(const Sync *self, const GPtrArray *entries, const char *cause,
                             GError **error)
{
    WriteBack copier = {.workspace = self->lister.stage->workspace, .kept = self->kept};
    for (guint i = 0; i < entries->len; i++) {
        const Entry *entry = entries->pdata[i];
        if (!write_back_keep(&copier, "discarded", entry->path, error))
            return FALSE;
    }
    g_autofree char *named =
        entries->len ? text_name_first(((Entry *)entries->pdata[0])->path, entries->len) : NULL;
    if (named)
        observer_tell(self->lister.observer, NOTICE_WARNING,
                      "%s, so the workspace's own %s went to '%s/discarded'", cause, named,
                      self->kept);
    return TRUE;
}

gboolean sync_tell_conflict(const Sync *self, const char *path, gboolean has_version,
                            const char *cause, GError **error)
{
    WriteBack copier = {.workspace = self->lister.stage->workspace, .kept = self->kept};
    g_autofree char *usual =
        g_strdup_printf("conflict: '%s' changed in the checkout during the run", path);
    if (has_version && !write_back_keep(&copier, "conflicts", path, error))
        return FALSE;
    if (has_version)
        observer_tell(self->lister.observer, NOTICE_WARNING,
                      "%s; the command's version is kept at '%s/conflicts/%s'",
                      cause ? cause : usual, self->kept, path);
    else
        observer_tell(self->lister.observer, NOTICE_WARNING,
                      "%s; the command deleted it, but it stays", cause ? cause : usual);
    return TRUE;
}

static gboolean tell_conflicts(const Sync *self, const GPtrArray *paths, guint *conflicts,
                               GError **error)
{
    *conflicts += paths->len;
    for (guint i = 0; i < paths->len; i++)
        if (!sync_tell_conflict(self, paths->pdata[i],
                                tree_find(self->lister.stage->tree, paths->pdata[i]) != NULL, NULL,
                                error))
            return FALSE;
    return TRUE;
}

gboolean sync_find_only_copies(const Sync *self, GPtrArray *entries)
{
    gboolean found = FALSE;
    for (TreeWalk walk = {.trees = {self->lister.stage->tree, *self->synced}};
         (entries || !found) && tree_walk_next(&walk);) {
        Entry *held = walk.at[0];
        if (!entry_is_output(held) || entry_is_replaceable(held) ||
            !(entry_is_file(held) || entry_has(held, FLAG_UNIT)) ||
            (entry_is_file(walk.at[1]) && entry_same_content(held, walk.at[1])))
            continue;
        found = TRUE;
        if (entries)
            g_ptr_array_add(entries, held);
    }
    return found;
}

gboolean sync_has_news(const Tree *synced, const Tree *host)
{
    for (TreeWalk walk = {.trees = {synced, host}}; tree_walk_next(&walk);) {
        const Entry *then = walk.at[0], *now = walk.at[1];
        if (!then || !now || !entry_same_content(then, now) || then->role != now->role ||
            then->mode != now->mode || entry_has(then, FLAG_INCOMING) ||
            (then->kind == ENTRY_DIRECTORY && known_is_reborn(then, now)))
            return TRUE;
    }
    return FALSE;
}

/* A unit has to be listed before a file from the checkout is written into it. */
static gboolean open_units(const Sync *self, GError **error)
{
    const Tree *held = self->lister.stage->tree, *host = self->lister.sources->tree;
    g_autoptr(GPtrArray) units = strings_new();
    for (guint i = 0; i < tree_size(held); i++) {
        const Entry *unit = tree_entry(held, i);
        const Entry *dir = entry_has(unit, FLAG_UNIT) ? tree_find(host, unit->path) : NULL;
        const Entry *end = dir ? tree_end_of(host, dir) : NULL;
        const Entry *inner = dir ? dir + 1 : NULL;
        while (inner < end && (inner->role == ROLE_UNSEEN || entry_has(inner, FLAG_DETACHED)))
            inner++;
        if (inner < end)
            g_ptr_array_add(units, g_strdup(unit->path));
    }
    return lister_open_units(&self->lister, units, error);
}

static void tell_losses(const Sync *self, const Merge *merge, guint damaged)
{
    Observer *observer = self->lister.observer;
    if (damaged > 0)
        observer_tell(observer, NOTICE_WARNING,
                      "%u file%s in the store had been changed or removed; what the checkout has "
                      "is copied in again%s%s%s",
                      damaged, text_plural(damaged), merge->lost ? ", and outputs such as '" : "",
                      merge->lost ? merge->lost : "", merge->lost ? "' are lost" : "");
    if (merge->cleaned && *merge->cleaned)
        observer_tell(observer, NOTICE_STATUS,
                      "dropped the intermediates in '%s', as the checkout's is gone or replaced",
                      merge->cleaned);
    else if (merge->cleaned)
        observer_tell(observer, NOTICE_STATUS,
                      "dropped the intermediates in the tree, as the last of its results is gone");
}

/* The new synced list: the checkout as it was scanned, except for files that had changed by the
 * time they were copied. The list must never have a file that the workspace did not get. */
static Tree *list_synced(const Tree *host, const GPtrArray *taken, Tree *held)
{
    Tree *synced = tree_copy(host);
    gboolean has_gone = FALSE;
    for (guint i = 0; i < taken->len; i++) {
        Entry *entry = tree_find(synced, taken->pdata[i]);
        const Entry *written = tree_find(held, taken->pdata[i]);
        if (written && entry_same_content(entry, written))
            continue;
        entry->kind = written ? written->kind : ENTRY_NONE;
        entry->hash = written ? written->hash : entry->hash;
        entry->stat.ctime = 0;
        has_gone |= !written;
    }
    if (has_gone)
        tree_finish(synced);
    for (guint i = 0; i < tree_size(held); i++)
        tree_entry(held, i)->flags &= FLAGS_STORED;
    return synced;
}

static void claim_directories(Tree *claimed, const Sync *self, const char *file)
{
    for (g_autofree char *path = path_parent(file); *path;) {
        g_autofree char *child = path;
        const Entry *synced = tree_find(*self->synced, child);
        Entry dir = {.path = child, .kind = ENTRY_DIRECTORY, .role = ROLE_RESULT};
        if ((!synced || synced->role == ROLE_UNSEEN) &&
            known_read_directory_at(&dir, self->lister.sources->root, child))
            tree_add_copy(claimed, &dir)->stat.ctime = 0;
        path = path_parent(child);
    }
}

/* Store format 1 kept no list of exports. A file that equals the workspace's result is taken for an
 * export. It gets no FLAG_WRITTEN, so it is never restamped, and is kept when it is first
 * replaced. */
static void claim_exports(const Sync *self)
{
    const Tree *held = self->lister.stage->tree;
    g_autoptr(Tree) claimed = tree_new_beside(*self->synced);
    for (guint i = 0; i < tree_size(held); i++) {
        const Entry *result = tree_entry(held, i);
        if (result->role != ROLE_RESULT || !entry_is_file(result) ||
            tree_find(*self->synced, result->path) ||
            !scope_may_write_back(self->lister.scope, result->path))
            continue;
        const char *name;
        auto_fd int parent = file_open_parent_at(self->lister.sources->root, result->path, &name);
        Entry found = {.path = result->path, .role = ROLE_RESULT};
        if (parent < 0 || !entry_read_at(&found, parent, name, NULL) ||
            !entry_same_content(&found, result))
            continue;
        found.flags = result->flags & FLAG_REBUILT;
        tree_add_copy(claimed, &found)->stat.ctime = 0;
        claim_directories(claimed, self, result->path);
    }
    tree_add_all(*self->synced, claimed);
    tree_finish(*self->synced);
}

gboolean sync_in(const Sync *self, MergeInput how, guint *conflicts, GError **error)
{
    const Lister *lister = &self->lister;
    Stage *stage = lister->stage;
    gboolean is_upgraded = !stage->draft->lists_outputs && !how.is_adopted;
    if (!lister_list_outputs(lister, error) || !open_units(self, error))
        return FALSE;
    guint damaged = stage->is_shared ? 0 : damage_find(stage, lister->observer);
    how.held = stage->tree;
    how.synced = *self->synced;
    how.host = lister->sources->tree;
    how.scope = lister->scope;
    how.is_shared = stage->is_shared;
    how.writes_back = json_get_boolean(stage->dir->session, "write_back");
    g_auto(Merge) merge = merge_trees(&how);
    if (!tell_conflicts(self, merge.conflicts, conflicts, error) ||
        !sync_keep_discarded(self, merge.only_copies, "the checkout has changed", error))
        return FALSE;
    tell_losses(self, &merge, damaged);

    g_autoptr(GPtrArray) taken = g_ptr_array_new();
    for (guint i = 0; i < tree_size(merge.wanted); i++)
        if (entry_has(tree_entry(merge.wanted, i), FLAG_FRESH) &&
            entry_is_file(tree_entry(merge.wanted, i)))
            g_ptr_array_add(taken, (char *)tree_entry(merge.wanted, i)->path);
    g_auto(Relocations) relocations;
    relocations_init(&relocations, stage->dir->store, self->path, stage->workspace_path);
    Supply supply = {.sources = lister->sources,
                     .inward = relocations.inward,
                     .canonical = self->path,
                     .observer = lister->observer};
    if (!apply_tree(stage, g_steal_pointer(&merge.wanted), &supply, error))
        return FALSE;
    tree_free(*self->synced);
    *self->synced = list_synced(how.host, taken, stage->tree);
    if (is_upgraded)
        claim_exports(self);
    return TRUE;
}
