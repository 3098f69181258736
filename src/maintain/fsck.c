#include "maintain/fsck.h"

#include "base/dir.h"
#include "base/file.h"
#include "base/lock.h"
#include "base/path.h"
#include "maintain/contents.h"
#include "maintain/removal.h"
#include "maintain/upkeep.h"

#include "sandbox/namespace.h"
#include "store/index.h"
#include "store/open.h"
#include "store/volume.h"
#include "workspace/workspace.h"

typedef struct {
    Context *context;
    const Store *store;
    gboolean repair;
    json_t *findings;
    GHashTable *broken; /* directory of a snapshot -> its finding */
} Fsck;

static json_t *find(Fsck *fsck, const char *path, gboolean damage, const char *problem)
{
    json_t *finding = json_pack("{so so sb sn}", "path", json_text(path), "problem",
                                json_text(problem), "damage", damage, "repair");
    json_array_append_new(fsck->findings, finding);
    return finding;
}

static void note_repair(json_t *finding, gboolean done, const char *what)
{
    if (done)
        json_object_set_new(finding, "repair", json_string(what));
}

/* The metadata of a checkout and of each of its volumes all name the checkout, so any one restores
 * the others. */
static gboolean rebuild_metadata(const Store *store, const Item *item)
{
    g_autofree char *group = path_parent(item->dir);
    g_autofree char *owner = path_parent(group);
    g_autofree char *project = store_project_dir(store, path_name(owner));
    if (g_str_equal(owner, project))
        return volume_write_metadata(item->dir, item->group, NULL, path_name(owner), NULL);
    g_autoptr(json_t) anchor = index_read_anchor(owner);
    if (!anchor && g_str_equal(store->checkout_dir, owner))
        anchor = store_anchor_checkout(store, NULL);
    if (anchor && item->kind == ITEM_VOLUME)
        return volume_write_metadata(item->dir, item->group, anchor, NULL, NULL);
    /* The lost metadata said whether the checkout used --no-share. To be safe, assume that it
     * did. */
    return anchor && store_write_checkout(owner, anchor, TRUE, 0, NULL);
}

static char *examine_snapshot(const Fsck *fsck, const Item *item)
{
    const Manifest *snapshot = item->manifest;
    g_autoptr(Tree) tree = snapshot && !item->damaged ? manifest_load_tree(snapshot) : NULL;
    if (item->damaged)
        return g_strdup(item->reason);
    if (snapshot && !tree)
        return g_strdup("its tree is damaged");
    for (guint i = 0; snapshot && i < snapshot->steps->len; i++)
        if (!step_load_inputs(snapshot->steps->pdata[i], snapshot->dir))
            return g_strdup("the inputs of one of its steps are damaged");
    if (snapshot && !durable_is_intact(fsck->store, &snapshot->written))
        return g_strdup("the machine stopped before it was on disk");
    if (snapshot && !manifest_has_layers(snapshot))
        return g_strdup("one of its layers is missing");
    return contents_are_saved(item) ? contents_verify(item) : NULL;
}

static gboolean stands_on_broken(const Fsck *fsck, const Item *item)
{
    for (guint i = 0; i < item->needs->len; i++)
        if (g_hash_table_contains(fsck->broken, item->needs->pdata[i]))
            return TRUE;
    return FALSE;
}

static void note_removal(Removal *removal, const Item *item, const char *outcome,
                         G_GNUC_UNUSED const char *detail)
{
    note_repair(g_hash_table_lookup(removal->data, item->dir), g_str_equal(outcome, "removed"),
                "dropped");
}

/* Takes over `problem`, which may be NULL. */
static void condemn(Fsck *fsck, Item *item, char *problem, GPtrArray *doomed)
{
    /* A gc may have taken the snapshot meanwhile. */
    if (problem && access(item->dir, F_OK) == 0 &&
        !g_hash_table_contains(fsck->broken, item->dir)) {
        g_hash_table_insert(fsck->broken, item->dir, find(fsck, item->dir, TRUE, problem));
        g_ptr_array_add(doomed, item);
    }
    g_free(problem);
}

static void examine_snapshots(Fsck *fsck, const Catalog *catalog, GPtrArray *doomed)
{
    Observer *observer = fsck->context->observer;
    for (guint i = 0; i < catalog->items->len; i++) {
        Item *item = catalog->items->pdata[i];
        if (item->kind == ITEM_SNAPSHOT && (item->status != STATUS_UNSAFE || item->damaged))
            condemn(fsck, item, examine_snapshot(fsck, item), doomed);
        observer->progress(observer, "verifying", i + 1, catalog->items->len);
    }
    for (guint i = 0; i < catalog->items->len; i++) {
        Item *item = catalog->items->pdata[i];
        if (item->kind == ITEM_SNAPSHOT && stands_on_broken(fsck, item))
            condemn(fsck, item, g_strdup("it needs a damaged snapshot"), doomed);
    }
}

static gboolean finish_run(const Fsck *fsck, const Item *item)
{
    if (item->status == STATUS_PRESENT || item->status == STATUS_CURRENT) {
        Observer *observer = fsck->context->observer;
        g_autoptr(Context) there = context_new(item->checkout, observer, NULL);
        g_autoptr(Workspace) workspace =
            there && g_str_equal(there->checkout->root, item->checkout) &&
                    context_open_store(there, NULL) &&
                    path_below(item->dir, there->store->checkout_dir)
                ? workspace_open(there->store, there->checkout, observer, NULL)
                : NULL;
        return workspace && workspace_recover(workspace, NULL);
    }
    g_autoptr(WorkspaceDir) dir = workspace_dir_visit(fsck->store, item->dir, NULL);
    g_autofree char *place = NULL;
    if (dir)
        dir->is_replaced = TRUE;
    return dir && workspace_dir_keep_layer(dir, FALSE, &place, NULL) &&
           workspace_dir_drop_draft(dir, NULL);
}

/* NULL if the workspace is in use. Looking at a private copy must not delete it. */
static WorkspaceDir *visit(const Fsck *fsck, const Item *item)
{
    WorkspaceDir *dir = item->in_use ? NULL : workspace_dir_visit(fsck->store, item->dir, NULL);
    if (dir)
        dir->is_private &= fsck->repair;
    return dir;
}

static void examine_workspace(Fsck *fsck, const Item *item)
{
    g_autoptr(WorkspaceDir) dir = visit(fsck, item);
    if (dir && dir->phase != PHASE_IDLE) {
        json_t *finding = find(fsck, item->dir, FALSE, "a run was killed in it");
        g_clear_pointer(&dir, workspace_dir_free);
        note_repair(finding, fsck->repair && finish_run(fsck, item), "finished");
        dir = visit(fsck, item);
    }
    if (!dir)
        return;

    g_autoptr(Manifest) draft = workspace_dir_load_draft(dir);
    g_autoptr(Tree) tree = draft ? manifest_load_tree(draft) : NULL;
    gboolean present = dir->phase == PHASE_IDLE && access(dir->draft_dir, F_OK) == 0 &&
                       !workspace_dir_has_dead_draft(dir) &&
                       !g_str_has_prefix(path_name(item->dir), PRIVATE_PREFIX);
    gboolean undermined = stands_on_broken(fsck, item);
    if (!undermined && !(present && (!tree || !manifest_has_layers(draft))))
        return;
    json_t *finding = find(fsck, item->dir, TRUE,
                           undermined ? "it needs a damaged snapshot"
                                      : "its draft is damaged or was not yet on disk");
    g_autofree char *place = NULL;
    dir->is_replaced = TRUE;
    note_repair(finding,
                fsck->repair && dir->phase == PHASE_IDLE &&
                    workspace_dir_keep_layer(dir, item->has_only_copies, &place, NULL) &&
                    (!undermined || workspace_dir_set_base(dir, NULL, NULL)) &&
                    workspace_dir_drop_draft(dir, NULL),
                "dropped");
}

static void examine_scratch(Fsck *fsck)
{
    g_autofree char *scratch = path_join(fsck->store->path, "scratch");
    g_auto(GStrv) names = dir_list_at(AT_FDCWD, scratch);
    for (char **name = names; name && *name; name++) {
        g_autofree char *path = path_join(scratch, *name);
        auto_fd int lock = lock_dir(path, LOCK_EX | LOCK_NB);
        if (lock >= 0)
            note_repair(find(fsck, path, FALSE, "a killed process left it"),
                        fsck->repair && dir_remove_at(AT_FDCWD, path), "removed");
    }
}

json_t *fsck_examine(Context *context, gboolean repair, GError **error)
{
    /* The namespace lets fsck read outputs of any mode and finish killed runs. Without it, fsck can
     * do less. */
    namespace_enter_if_possible();
    if (!(context->store = store_open(error)) || !store_prove(context->store, error) ||
        !store_locate(context->store, context->checkout, error))
        return NULL;
    auto_fd int hold = upkeep_hold(context->store);
    g_autoptr(Catalog) catalog = catalog_read(context->store);
    g_autoptr(GHashTable) broken = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) doomed = g_ptr_array_new();
    Fsck fsck = {context, context->store, repair, json_array(), broken};
    examine_snapshots(&fsck, catalog, doomed);
    for (guint i = 0; i < catalog->items->len; i++) {
        const Item *item = catalog->items->pdata[i];
        if (item->status == STATUS_UNSAFE && !(item->kind == ITEM_SNAPSHOT && item->damaged) &&
            !item->in_use)
            note_repair(find(&fsck, item->dir, TRUE, item->reason),
                        repair && item->damaged && rebuild_metadata(fsck.store, item),
                        "metadata rebuilt");
    }
    catalog_prove(catalog, NULL);
    for (guint i = 0; i < catalog->items->len; i++)
        if (((Item *)catalog->items->pdata[i])->kind == ITEM_WORKSPACE)
            examine_workspace(&fsck, catalog->items->pdata[i]);
    if (repair)
        removal_take_snapshots(&(Removal){fsck.store, NULL, TRUE, note_removal, broken, FALSE},
                               doomed);
    examine_scratch(&fsck);
    return fsck.findings;
}
