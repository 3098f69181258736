#include "run/visit.h"

#include "base/file.h"
#include "maintain/projects.h"
#include "maintain/upkeep.h"
#include "policy/typed_path.h"
#include "sandbox/namespace.h"
#include "workspace/workspace.h"

static Workspace *open_workspace(Context *context, GError **error)
{
    Workspace *workspace =
        context_open_store(context, error)
            ? workspace_open(context->store, context->checkout, context->observer, error)
            : NULL;
    if (workspace)
        namespace_enter_if_possible();
    return workspace;
}

gboolean run_export(Context *context, const char *glob, const char *destination, GError **error)
{
    g_autoptr(Workspace) workspace = open_workspace(context, error);
    if (!workspace || !context_resolve_policy(context, error))
        return FALSE;
    Setting from = {.key = KEY_EXPORT,
                    .value = (char *)glob,
                    .origin = (char *)"argument",
                    .base = context->directory};
    Setting to = from;
    to.value = (char *)destination;
    g_autofree char *inner = typed_path_in_checkout(context->policy, &from, error);
    g_autofree char *target = destination ? setting_path(&to) : NULL;
    WorkspaceUse use = {.settings = context->settings, .policy = context->policy};
    gboolean done = inner && workspace_export(workspace, &use, inner, target, error);
    gboolean has_written = workspace_has_written(workspace);
    g_clear_pointer(&workspace, workspace_free);
    if (has_written)
        upkeep_schedule(context);
    return done;
}

static void note_failure(Removal *removal, G_GNUC_UNUSED const Item *item, const char *outcome,
                         const char *detail)
{
    if (g_str_equal(outcome, "failed"))
        observer_tell(removal->data, NOTICE_WARNING, "a forgotten snapshot is still on disk: %s",
                      detail);
}

static guint remove_forgotten(const Context *context)
{
    auto_fd int hold = upkeep_hold(context->store);
    Removal removal = {.store = context->store, .tell = note_failure, .data = context->observer};
    guint staying = projects_remove_forgotten(&removal);
    upkeep_forget_size(context->store);
    return staying;
}

gboolean run_reset(Context *context, gboolean whole_project, GError **error)
{
    g_autoptr(Workspace) workspace = open_workspace(context, error);
    if (!workspace || !workspace_reset(workspace, error) ||
        (whole_project && !store_reset_project(context->store, error)))
        return FALSE;
    g_clear_pointer(&workspace, workspace_free);

    /* A snapshot that an earlier reset forgot may have been kept only for this checkout. */
    guint staying = store_project_reset_at(context->store) ? remove_forgotten(context) : 0;
    if (whole_project && staying > 0)
        observer_tell(context->observer, NOTICE_STATUS,
                      "forgot the project's snapshots; the disk of %u is freed once no other "
                      "checkout needs it",
                      staying);
    return TRUE;
}
