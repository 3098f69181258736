#include "share/share_request.h"

#include "base/path.h"
#include "share/machine.h"
#include "share/programs.h"
#include "share/tool.h"

void share_request_clear(ShareRequest *share_request)
{
    g_clear_pointer(&share_request->request, request_free);
    json_decref(share_request->fingerprint);
    json_decref(share_request->programs);
    g_free(share_request->system);
}

const char *share_request_system(ShareRequest *share_request)
{
    if (!share_request->system)
        share_request->system = machine_name_system(share_request->store, share_request->settings);
    return share_request->system;
}

const json_t *share_request_programs(ShareRequest *share_request, const Step *step)
{
    if (!share_request->programs)
        share_request->programs = json_object();
    programs_look_up(share_request->store, share_request->policy, step->programs,
                     share_request->programs);
    return share_request->programs;
}

gboolean share_request_asks_for(const ShareRequest *share_request, const Step *step)
{
    const Request *request = share_request->request;
    if (!request || step->kind == STEP_OTHER)
        return FALSE;
    g_autofree char *installed = request->family ? family_line(request->family) : NULL;
    return g_strcmp0(step->line, request->line) == 0 || g_strcmp0(step->line, installed) == 0 ||
           g_strcmp0(step->line, request->line_with_goals) == 0 ||
           (step->kind == STEP_CACHE && g_str_equal(step->tool, request->tool));
}

Adopter share_request_adopter(ShareRequest *share_request, const Step *step)
{
    const Store *store = share_request->store;
    if (!share_request->knows_reset)
        share_request->project_reset_at = store_project_reset_at(store);
    share_request->knows_reset = TRUE;
    return (Adopter){
        .request =
            step && share_request_asks_for(share_request, step) ? share_request->request : NULL,
        .fingerprint = share_request->fingerprint,
        .programs = step ? share_request_programs(share_request, step) : NULL,
        .system = step ? share_request_system(share_request) : NULL,
        .checkout_id = share_request->only_shared ? NULL : path_name(store->checkout_dir),
        .reset_at = store->reset_at,
        .project_reset_at = share_request->project_reset_at,
        .now = time_now(CLOCK_REALTIME),
        .denied = share_request->policy->scope->denied,
        .trusted = share_request->trusted,
        .clearance = &share_request->policy->clearance,
        .here = {.tree = share_request->tree,
                 .head = share_request->head,
                 .follows = share_request->policy->follows}};
}
