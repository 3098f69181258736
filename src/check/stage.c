#include "check/stage.h"

#include "base/dir.h"
#include "base/error.h"
#include "base/path.h"

#include "policy/assemble.h"
#include "workspace/inventory.h"

static void list_pointers(const Check *check, const Tree *tree)
{
    json_t *pointers = json_array();

    for (guint i = 0; i < tree_size(tree); i++)
        if (entry_has(tree_entry(tree, i), FLAG_POINTER))
            json_array_append_new(pointers, json_text(tree_entry(tree, i)->path));
    size_t count = json_array_size(pointers);
    if (count > 0)
        observer_tell(check->context->observer, NOTICE_WARNING,
                      "Git LFS pointers stay pointers: '%s'%s",
                      json_string_value(json_array_get(pointers, 0)),
                      count > 1 ? " and others, which --report lists" : "");
    report_set(check->report, "lfs_pointers", pointers);
}

/* The commit's files lie above what an install step left, so the step cannot replace one. */
static gboolean open_cold(const Check *check, const CheckTree *read, const CachedLayer *installed,
                          CheckStage *stage, GError **error)
{
    const Context *context = check->context;
    Origin origin = {check->objects, read->sources->made, context->observer};
    g_autofree char *prepared = installed ? path_join(installed->dir, "layer") : NULL;
    g_autoptr(GPtrArray) below = g_ptr_array_new();
    if (!check->copy) {
        Origin only_commit = {check->objects, NULL, context->observer};
        if (!(stage->source =
                  source_layer_open(context->store, &only_commit, read->tree, prepared, error)))
            return FALSE;
        g_ptr_array_add(below, stage->source->layer);
    }
    if (prepared)
        g_ptr_array_add(below, prepared);
    if (!(stage->root = throwaway_view(check->throwaway, below, NULL, error)))
        return FALSE;

    auto_fd int root = open(stage->root, O_PATH | O_DIRECTORY | O_CLOEXEC);
    auto_fd int cache = dir_make_at(root, "cache", 0755);
    read->sources->root = dir_make_at(root, "workspace", 0755);
    if (cache < 0 || read->sources->root < 0)
        return error_errno(error, "cannot open the stage in '%s'", stage->root);
    g_autoptr(Tree) empty = tree_new();
    if (!exact_lay_out(&origin, stage->source ? stage->source->tree : empty, read->sources->tree,
                       read->sources->root, error))
        return FALSE;
    /* Through a symlink, the command would judge some other directory. */
    auto_fd int directory = dir_make_at(read->sources->root, check->policy->directory, 0755);
    if (directory < 0)
        return error_set(error, "the working directory '%s' is no directory in this commit",
                         check->policy->directory);
    list_pointers(check, read->sources->tree);
    return TRUE;
}

/* Starts as a run of the same command would in a checkout with no outputs of its own. */
static gboolean start_warm(const Check *check, const Sources *sources, Workspace *workspace,
                           Start *start, GError **error)
{
    const Context *context = check->context;
    g_autoptr(Policy) policy = policy_resolve(context->settings, context->checkout,
                                              context->directory, PURPOSE_FINGERPRINT, error);
    if (!policy)
        return FALSE;
    Request *request = request_new(check->request->argv, policy->directory, policy->workspace);
    g_auto(ShareRequest) share_request = context_share_request(context, policy, request, sources);
    share_request.only_shared = TRUE;
    auto_fd int pin = store_pin_snapshots(context->store);
    g_autoptr(Choice) choice = workspace_choose(workspace, &share_request, error);
    if (!choice || choice->adoptions->len == 0)
        return choice != NULL;
    if (!workspace_start(workspace, choice, &share_request, sources, start, error))
        return FALSE;
    report_set_start(check->report, start->is_copy ? "copy" : "overlay", TRUE, start->snapshot,
                     start->reason);
    report_set(check->report, "adopted", json_incref(start->adopted));
    report_set_choice(check->report, choice->passed_over, start->changes);
    check_add_caveat(check, "warm start", "%s", start->reason);
    return TRUE;
}

/* The cold stage serves as the checkout, from which the time rules are applied as in a run. */
static gboolean open_warm(const Check *check, Sources *sources, CheckStage *stage, GError **error)
{
    const Context *context = check->context;
    if (!check->policy->backend->fixes_paths)
        return error_set(
            error, "builds are not shared under landlock; leave out --warm, or use --backend shim");
    if (!tree_find(sources->tree, check->policy->directory)) {
        tree_add(sources->tree, check->policy->directory, ENTRY_DIRECTORY);
        tree_finish(sources->tree);
    }
    g_autofree char *id = store_name_run();
    WorkspaceUse use = {
        .settings = context->settings, .policy = check->policy, .run = id, .is_trial = TRUE};
    g_auto(Start) start = {0};
    if (!inventory_hash(sources->tree, sources->root, context->observer, error) ||
        !(stage->workspace = workspace_open_scratch(context->store, context->checkout,
                                                    context->observer, error)) ||
        !workspace_enter(stage->workspace, &use, error) ||
        !start_warm(check, sources, stage->workspace, &start, error))
        return FALSE;
    if (start.is_warm)
        stage->view = workspace_view(stage->workspace);
    else
        observer_tell(context->observer, NOTICE_WARNING,
                      "no trusted snapshot fits --warm; starting cold");
    return TRUE;
}

gboolean check_stage_open(const Check *check, const CheckTree *read, const CachedLayer *prepared,
                          CheckStage *stage, GError **error)
{
    report_set_start(check->report, check->copy ? "copy" : "overlay", FALSE, NULL,
                     "a check starts with no outputs");
    if (!open_cold(check, read, prepared, stage, error))
        return FALSE;
    stage->view = (WorkspaceView){.root = stage->root, .has_overlay = !check->copy};
    return !check->request->warm || open_warm(check, read->sources, stage, error);
}

void check_stage_clear(CheckStage *stage)
{
    g_clear_pointer(&stage->workspace, workspace_free);
    g_clear_pointer(&stage->source, source_layer_free);
    g_free(stage->root);
}
