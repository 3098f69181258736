#include "check/execute.h"

#include <string.h>

#include "base/error.h"
#include "check/export.h"
#include "check/prepare.h"
#include "check/stage.h"
#include "check/tree.h"
#include "check/verdict.h"
#include "maintain/upkeep.h"
#include "policy/assemble.h"
#include "policy/environment.h"
#include "policy/rules.h"

#include "workspace/layer.h"

static Policy *resolve_policy(const Context *context, const CheckRequest *request,
                              const Commit *commit, GError **error)
{
    g_autoptr(Policy) policy =
        policy_resolve(context->settings, context->checkout, context->directory,
                       request->git ? PURPOSE_CHECK_WITH_GIT : PURPOSE_CHECK, error);
    if (!policy)
        return NULL;
    if (context->checkout->bare && policy->exports->len > 0) {
        error_set(error,
                  "a bare repository has no checkout to export to; grant a directory with --rw");
        return NULL;
    }
    g_autofree char *time = g_strdup_printf("%" G_GINT64_FORMAT, commit->time);
    if (!environment_get(policy, "SOURCE_DATE_EPOCH"))
        environment_set(policy, "SOURCE_DATE_EPOCH", time, ORIGIN_DEFAULT);
    return g_steal_pointer(&policy);
}

static gboolean judge(const Check *check, Judged *judged, GError **error)
{
    g_auto(CheckTree) read = {0};
    if (!check_tree_read(check, &read, error))
        return FALSE;
    report_mark(check->report, "scan_ms");

    Prepared prepared = {0};
    if (check->request->prepare && !prepare_dependencies(check, read.tree, &prepared, error))
        return FALSE;
    g_autoptr(CachedLayer) installed = prepared.result;
    *judged = (Judged){.ending = prepared.ending,
                       .prepare_failed = check->request->prepare && !installed,
                       .has_written = installed != NULL};
    if (judged->prepare_failed)
        return TRUE;

    g_auto(CheckStage) stage = {0};
    if (!check_stage_open(check, &read, installed, &stage, error))
        return FALSE;
    judged->has_written |= stage.workspace || (stage.source && stage.source->is_new);
    report_mark(check->report, "stage_ms");
    CheckTask task = {.policy = check->policy,
                      .argv = check->request->argv,
                      .view = stage.view,
                      .sources = read.sources,
                      .prepared = installed};
    if (!check_launch(check, &task, &judged->ending, error))
        return FALSE;
    report_mark(check->report, "command_ms");
    return judged->ending.interrupt ||
           check_export(check, read.tree, stage.view.root, judged->ending.status == 0, error);
}

/* Returns the commit's report. If the check could not begin, `revision` is NULL and `failure` is
 * reported as the verdict on an unknown commit. */
static json_t *check_commit(Check check, const char *revision, const GError *failure,
                            Judged *judged)
{
    const Context *context = check.context;
    g_autoptr(GError) cause = NULL;
    g_autoptr(json_t) caveats = json_array();
    g_autoptr(Report) report = report_new(context);
    check.caveats = caveats;
    check.report = report;
    g_autoptr(Commit) commit = revision ? commit_find(context->checkout, revision, &cause) : NULL;
    g_autoptr(Policy) policy =
        commit ? resolve_policy(context, check.request, commit, &cause) : NULL;
    g_autoptr(Throwaway) throwaway =
        policy ? throwaway_new(context->store, check.copy, &cause) : NULL;
    check.commit = commit;
    check.policy = policy;
    check.throwaway = throwaway;
    if (throwaway)
        judge(&check, judged, &cause);
    return json_incref(verdict_give(&check, judged, cause ? cause : failure));
}

static gboolean refuse(const Settings *settings, Key key, const char *act, GError **error)
{
    return !settings_boolean(settings, key) ||
           error_set(error, "a check never %s; leave out '%s' (%s)", act, key_info(key)->name,
                     settings_last(settings, key)->origin);
}

static GStrv list_revisions(Context *context, const CheckRequest *request, gboolean *copy,
                            GError **error)
{
    if (!context_open_for_check(context, error) ||
        !refuse(context->settings, KEY_LIVE, "works in the checkout", error) ||
        !refuse(context->settings, KEY_GIT_WRITE, "changes the repository", error) ||
        !refuse(context->settings, KEY_PUSH, "pushes", error) ||
        !sandbox_enter(settings_backend(context->settings), error) ||
        !report_check_file(context, error) ||
        !layer_wants_copy(context->store, context->settings, FALSE, context->observer, copy, error))
        return NULL;
    return check_is_range(request) && context->checkout->git_dir
               ? commit_list_range(context->checkout, request->revision, error)
               : g_strdupv((char *[]){(char *)request->revision, NULL});
}

json_t *check_execute(Context *context, const CheckRequest *request, Exit *exit, GError **error)
{
    g_auto(GitObjects) objects = {.checkout = context->checkout};
    Check check = {.context = context, .request = request, .objects = &objects};
    g_autoptr(GError) failure = NULL;
    g_auto(GStrv) revisions = list_revisions(context, request, &check.copy, &failure);
    g_autoptr(json_t) reports = json_array();
    gboolean interrupted = FALSE, stored = FALSE;
    for (guint i = 0; !interrupted && (revisions ? revisions[i] != NULL : i == 0); i++) {
        Judged judged = {0};
        json_array_append_new(
            reports, check_commit(check, revisions ? revisions[i] : NULL, failure, &judged));
        exit->by_ctrl_c = judged.ending.ended_by_ctrl_c;
        interrupted = judged.ending.interrupt != 0;
        stored |= judged.has_written;
    }
    if (stored)
        upkeep_schedule(context);
    else if (revisions)
        store_sweep(context->store);

    g_autoptr(json_t) report = verdict_combine(reports, check_is_range(request));
    exit->status = (int)json_get_integer(report, "exit");
    return report_write_file(context, report, error) ? g_steal_pointer(&reports) : NULL;
}
