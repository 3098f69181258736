#include "run/run.h"

#include "base/text.h"
#include "launch/arguments.h"
#include "launch/launch.h"
#include "maintain/upkeep.h"
#include "run/exchange.h"
#include "run/status.h"

enum {
    LONG_RUN_MS = 1000
};

typedef struct {
    Launched launched;
    gboolean is_complete; /* every change reached the checkout */
    gboolean has_written; /* the run has written to the store */
} Outcome;

/* The remote is asked only if the store has nothing that fits. */
static Choice *choose(Workspace *workspace, ShareRequest *share_request, Exchange *exchange,
                      GError **error)
{
    g_autoptr(Choice) local = workspace_choose(workspace, share_request, error);
    if (!local || !workspace_may_adopt(workspace) || !choice_wants_more(local, share_request))
        return g_steal_pointer(&local);
    g_autoptr(json_t) passed_over = json_array();
    Choice *choice = exchange_pull(exchange, share_request, local, passed_over)
                         ? workspace_choose(workspace, share_request, error)
                         : g_steal_pointer(&local);
    for (size_t i = 0; choice && i < json_array_size(passed_over); i++)
        json_array_insert(choice->passed_over, i, json_array_get(passed_over, i));
    if (choice && json_array_size(passed_over) > 0 && choice->adoptions->len == 0 &&
        !choice->manifest)
        text_replace(&choice->shortfall, json_get_string(json_array_get(passed_over, 0), "reason"));
    return choice;
}

/* Returns the status line. */
static char *start(Workspace *workspace, ShareRequest *share_request, Exchange *exchange,
                   GError **error)
{
    auto_fd int pin = store_pin_snapshots(share_request->store);
    g_autoptr(Choice) choice = choose(workspace, share_request, exchange, error);
    g_auto(Start) start = {0};
    if (!choice ||
        !workspace_start(workspace, choice, share_request, exchange->sources, &start, error))
        return NULL;
    return status_describe(exchange->context, &start, choice, exchange->report);
}

static gboolean follow_if_asked(Workspace *workspace, const Task *task, GError **error)
{
    return !settings_boolean(task->context->settings, KEY_FOLLOW) ||
           ((!task->network || network_wait(task->network, error) >= 0) &&
            workspace_follow(workspace, error));
}

static GitWriteContext git_context(const Context *context)
{
    return (GitWriteContext){
        .store = context->store, .checkout = context->checkout, .observer = context->observer};
}

static gboolean start_git_if_asked(const Task *task, GitWrite **git, GError **error)
{
    if (!task->policy->git_write)
        return TRUE;
    GitWriteContext context = git_context(task->context);
    g_autofree char *tree = g_build_filename(task->view.root, "workspace", NULL);
    *git = git_write_start(&context, task->run, task->policy, task->sources, tree, error);
    return *git != NULL;
}

/* If a branch moved without its files, the checkout would seem to revert the new commits. */
static void finish_git(const Task *task, const Checkout *checkout, const CommandEnd *end,
                       Report *report, Outcome *outcome)
{
    const char *hold = end->was_killed ? "the command was killed"
                       : !settings_boolean(task->context->settings, KEY_WRITE_BACK)
                           ? "write-back is off"
                       : !outcome->is_complete ? "not all files were written back"
                                               : NULL;
    report_set(report, "git_write",
               git_write_finish(task->git, checkout, hold, &outcome->is_complete));
}

/* A workspace in which the command could not be started is still worth keeping. */
static gboolean launch_and_finish(Workspace *workspace, ShareRequest *share_request,
                                  const Task *task, Report *report, Outcome *outcome,
                                  GError **error)
{
    gboolean launched = launch_task(task, report, &outcome->launched, error);
    report_mark(report, "command_ms");
    const Ending *ending = &outcome->launched.ending;
    CommandEnd end = {
        .launched = launched,
        .status = ending->status,
        .was_killed = ending->killed || (ending->limit == HIT_PIDS && ending->status != 0),
        .names_real_paths = *ending->bypassed_by || !task->policy->backend->fixes_paths,
        .took_ms = outcome->launched.took_ms,
        .sighting = &outcome->launched.sighting,
        .holds = &outcome->launched.holds};
    if (task->git)
        git_write_observe(task->git, &outcome->launched.sighting, &share_request->head);
    gboolean finished = workspace_finish(workspace, share_request, &end, &outcome->is_complete,
                                         launched ? error : NULL);
    if (task->git)
        finish_git(task, workspace_checkout(workspace), &end, report, outcome);
    outcome->is_complete &= !workspace_had_conflicts(workspace);
    return finished && launched;
}

/* What comes through a pipe is as unknown as what is typed into a shell. */
static Request *read_request(const Task *task)
{
    if (!task->is_shell && !arguments_feed_command(task->pipes))
        return request_new(task->argv, task->policy->directory, task->policy->workspace);
    Request *request = request_new_shell();
    if (!task->is_shell)
        text_replace(&request->name, "a command that reads a pipe");
    return request;
}

/* Takes over `opened`. */
static gboolean run_in_workspace(Workspace *opened, Task task, Report *report, Outcome *outcome,
                                 GError **error)
{
    const Context *context = task.context;
    g_autoptr(GitWrite) git = NULL;
    g_autoptr(Sources) sources = NULL;
    g_autoptr(Workspace) workspace = opened;
    WorkspaceUse use = {.settings = context->settings, .policy = task.policy, .run = task.run};
    if (!workspace_enter(workspace, &use, error) || !(sources = workspace_scan(workspace, error)))
        return FALSE;
    report_mark(report, "scan_ms");

    Request *request = read_request(&task);
    g_auto(ShareRequest) share_request =
        context_share_request(context, task.policy, request, sources);
    share_request.is_cold = settings_boolean(context->settings, KEY_COLD);
    Exchange exchange = {.context = context, .sources = sources, .report = report};
    g_autofree char *status = start(workspace, &share_request, &exchange, error);
    if (!status || !follow_if_asked(workspace, &task, error))
        return FALSE;
    report_mark(report, "stage_ms");

    task.view = workspace_view(workspace);
    task.sources = sources;
    task.status = status;
    if (!start_git_if_asked(&task, &git, error))
        return FALSE;
    task.git = git;
    gboolean done = launch_and_finish(workspace, &share_request, &task, report, outcome, error);
    outcome->has_written = workspace_has_written(workspace);
    if (done && outcome->is_complete && outcome->launched.ending.status == 0)
        exchange_push(&exchange, g_steal_pointer(&workspace));
    outcome->has_written |= exchange.has_written;
    return done;
}

static gboolean run_live(Task task, Report *report, Outcome *outcome, GError **error)
{
    report_set_start(report, "live", FALSE, NULL, "it works in the checkout itself");
    task.status = "live in the checkout, without a stage";
    outcome->is_complete = launch_task(&task, report, &outcome->launched, error);
    report_mark(report, "command_ms");
    return outcome->is_complete;
}

static gboolean note_no_share(const Context *context, GError **error)
{
    if (settings_boolean(context->settings, KEY_SHARE) || context->store->unshared)
        return TRUE;
    context->store->unshared = TRUE;
    return store_save_checkout(context->store, error);
}

static gboolean run(Context *context, char *const *typed, Report *report, Outcome *outcome,
                    GError **error)
{
    gboolean is_live = settings_boolean(context->settings, KEY_LIVE);
    g_autoptr(Workspace) workspace = NULL;
    if (!context_open_store(context, error) || !context_check_trust(context, error) ||
        (!is_live && !(workspace = workspace_open(context->store, context->checkout,
                                                  context->observer, error))) ||
        !sandbox_enter(settings_backend(context->settings), error))
        return FALSE;
    g_autoptr(Network) network = sandbox_start_network(context->settings);
    if (!context_resolve_policy(context, error) || !report_check_file(context, error) ||
        !exchange_check_settings(context, error) || !note_no_share(context, error))
        return FALSE;

    GitWriteContext git = git_context(context);
    git_write_recover(&git);
    g_autofree char *id = store_name_run();
    g_auto(GStrv) argv = arguments_for_run(context, typed);
    g_autoptr(GArray) pipes = arguments_find_pipes(argv);
    report_set_command(report, argv);
    Task task = {.context = context,
                 .policy = context->policy,
                 .run = id,
                 .argv = argv,
                 .pipes = pipes,
                 .is_shell = !typed,
                 .view = {.end_fd = -1},
                 .network = network};
    return is_live ? run_live(task, report, outcome, error)
                   : run_in_workspace(g_steal_pointer(&workspace), task, report, outcome, error);
}

gboolean run_execute(Context *context, char *const *argv, Exit *exit, GError **error)
{
    g_autoptr(Report) report = report_new(context);
    Outcome outcome = {0};
    gboolean done = run(context, argv, report, &outcome, error);
    g_auto(Launched) launched = outcome.launched;
    *exit = (Exit){.status = launched.ending.status, .by_ctrl_c = launched.ending.ended_by_ctrl_c};
    if (exit->status == 0 && !(done && outcome.is_complete))
        exit->status = EXIT_BERTH_FAILED;
    if (!report_save(report, context, exit->status, done ? error : NULL)) {
        done = FALSE;
        exit->status = exit->status ? exit->status : EXIT_BERTH_FAILED;
    }

    /* A process that is not waited for is missing from what `time` reports. A long run may also
     * have filled volumes, so it gets an upkeep. */
    if (launched.took_ms >= LONG_RUN_MS)
        sandbox_release(&launched.ending);
    if (outcome.has_written || launched.took_ms >= LONG_RUN_MS)
        upkeep_schedule(context);
    return done;
}
