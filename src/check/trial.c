#include "check/trial.h"

#include "base/error.h"
#include "base/text.h"
#include "launch/arguments.h"
#include "launch/launch.h"

/* Returns the status line. */
static char *start(Workspace *workspace, ShareRequest *share_request, const Sources *sources,
                   GError **error)
{
    auto_fd int pin = store_pin_snapshots(share_request->store);
    g_autoptr(Choice) choice = workspace_choose(workspace, share_request, error);
    g_auto(Start) start = {0};
    if (choice && !share_request->is_cold && !choice->manifest && choice->adoptions->len == 0) {
        error_set(error, "there is no build to start from; make one with 'berth run'");
        return NULL;
    }
    if (!choice || !workspace_start(workspace, choice, share_request, sources, &start, error))
        return NULL;
    return g_strdup_printf("%s %s", start.is_warm ? "warm" : "cold:", start.reason);
}

Tree *trial_run(const Context *context, char *const *argv, gboolean cold, GError **error)
{
    const Policy *policy = context->policy;
    g_autofree char *id = store_name_run();
    g_autoptr(Sources) sources = NULL;
    g_autoptr(Workspace) workspace = (cold ? workspace_open_scratch : workspace_open)(
        context->store, context->checkout, context->observer, error);
    WorkspaceUse use = {
        .settings = context->settings, .policy = policy, .run = id, .is_trial = TRUE};
    if (!workspace || !workspace_enter(workspace, &use, error) ||
        !(sources = workspace_scan(workspace, error)))
        return NULL;

    g_auto(GStrv) words = arguments_for_run(context, argv);
    g_auto(ShareRequest) share_request = context_share_request(
        context, policy, request_new(words, policy->directory, policy->workspace), sources);
    share_request.is_cold = cold;
    g_autofree char *status = start(workspace, &share_request, sources, error);
    if (!status)
        return NULL;
    Task task = {.context = context,
                 .policy = policy,
                 .run = id,
                 .argv = words,
                 .view = workspace_view(workspace),
                 .sources = sources,
                 .status = status};
    g_autoptr(Report) report = report_new(context);
    g_auto(Launched) launched = {0};
    gboolean done = launch_task(&task, report, &launched, error) &&
                    (launched.ending.status == 0 ||
                     error_set(error, "the command exited with %d", launched.ending.status));
    sandbox_release(&launched.ending);
    return done ? workspace_list_outputs(workspace, error) : NULL;
}
