#include "run/exchange.h"

#include "base/error.h"
#include "remote/client/pull.h"
#include "remote/client/push.h"

static gboolean wants_push(const Context *context)
{
    return settings_boolean(context->settings, KEY_PUSH) && !context->policy->live;
}

gboolean exchange_check_settings(const Context *context, GError **error)
{
    Remote remote;
    if (context->policy->live && settings_boolean(context->flags, KEY_PUSH))
        return error_set(error, "a live run makes no snapshot; leave out --push or --live");
    return !wants_push(context) || remote_init(&remote, context->settings, NULL, error) ||
           error_prefix(error, "cannot push");
}

gboolean exchange_pull(Exchange *self, ShareRequest *share_request, const Choice *local,
                       json_t *passed_over)
{
    const Context *context = self->context;
    if (!context->policy->backend->fixes_paths || !settings_last(context->settings, KEY_REMOTE))
        return FALSE;

    g_auto(Pull) pull = {.context = context,
                         .share_request = share_request,
                         .local = local,
                         .sources = self->sources,
                         .bounded = TRUE};
    g_autoptr(GError) cause = NULL;

    self->pull_failed = !pull_nearest(&pull, &cause);
    self->remote_is_down = pull.unreachable;
    share_request->has_asked_remote = !self->pull_failed;
    if (cause)
        observer_tell(context->observer, NOTICE_WARNING, "%s; building locally%s", cause->message,
                      pull.unreachable && wants_push(context) ? ", and not pushing" : "");
    json_array_extend(passed_over, pull.passed_over);
    if (!pull.pulled)
        return FALSE;
    report_set(self->report, "pulled", json_incref(pull.pulled));
    self->has_written = TRUE;
    return TRUE;
}

void exchange_push(Exchange *self, Workspace *workspace)
{
    const Context *context = self->context;
    if (!wants_push(context) || self->remote_is_down) {
        workspace_free(workspace);
        return;
    }
    /* After a failed pull, the remote's copy may be damaged, so the push must not rely on it. */
    g_autoptr(GError) cause = NULL;
    json_t *pushed = push_workspace(context, workspace, self->pull_failed, TRUE, &cause);
    self->has_written = TRUE;
    if (pushed)
        report_set(self->report, "pushed", pushed);
    else
        observer_tell(context->observer, self->pull_failed ? NOTICE_STATUS : NOTICE_WARNING, "%s",
                      cause->message);
}
