#include "launch/task.h"

#include "policy/rules.h"

void launched_clear(Launched *launched)
{
    if (launched->holds.domains)
        clearance_clear(&launched->holds);
    g_free(launched->record);
    sighting_clear(&launched->sighting);
}

const char *task_limit_name(const Ending *ending)
{
    static const char *const names[] = {
        [HIT_PIDS] = "pids", [HIT_MEMORY] = "memory", [HIT_TIMEOUT] = "timeout"};
    return names[ending->limit];
}

gboolean task_shows(const Policy *policy, const char *host)
{
    g_autofree char *resolved = resolve_to_path(host);
    const Rule *rule = rules_find(policy->rules, resolved);
    return rule && rule->kind == RULE_HOST;
}
