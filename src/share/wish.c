#include "share/wish.h"

#include "base/path.h"
#include "share/machine.h"
#include "share/programs.h"
#include "share/tool.h"

void wish_clear(Wish *wish)
{
    g_clear_pointer(&wish->request, request_free);
    json_decref(wish->key);
    json_decref(wish->programs);
    g_free(wish->system);
}

const char *wish_system(Wish *wish)
{
    if (!wish->system)
        wish->system = machine_name_system(wish->store, wish->settings);
    return wish->system;
}

const json_t *wish_programs(Wish *wish, const Step *step)
{
    if (!wish->programs)
        wish->programs = json_object();
    programs_look_up(wish->store, wish->policy, step->programs, wish->programs);
    return wish->programs;
}

gboolean wish_asks_for(const Wish *wish, const Step *step)
{
    const Request *request = wish->request;
    if (!request || step->kind == STEP_OTHER)
        return FALSE;
    g_autofree char *installed = request->family ? family_line(request->family) : NULL;
    return g_strcmp0(step->line, request->line) == 0 || g_strcmp0(step->line, installed) == 0 ||
           g_strcmp0(step->line, request->line_with_goals) == 0 ||
           (step->kind == STEP_CACHE && g_str_equal(step->tool, request->tool));
}

Taker wish_taker(Wish *wish, const Step *step)
{
    const Store *store = wish->store;
    if (!wish->knows_reset)
        wish->project_reset_at = store_project_reset_at(store);
    wish->knows_reset = TRUE;
    return (Taker){
        .request = step && wish_asks_for(wish, step) ? wish->request : NULL,
        .key = wish->key,
        .programs = step ? wish_programs(wish, step) : NULL,
        .system = step ? wish_system(wish) : NULL,
        .checkout_id = wish->only_shared ? NULL : path_name(store->checkout_dir),
        .reset_at = store->reset_at,
        .project_reset_at = wish->project_reset_at,
        .now = time_now(CLOCK_REALTIME),
        .denied = wish->policy->scope->denied,
        .trusted = wish->trusted,
        .clearance = &wish->policy->clearance,
        .here = {.tree = wish->tree, .head = wish->head, .follows = wish->policy->follows}};
}
