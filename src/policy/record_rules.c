#include "policy/record_rules.h"

#include "base/path.h"
#include "base/text.h"
#include "policy/environment.h"
#include "policy/network.h"
#include "policy/places.h"
#include "policy/rules.h"

#define PROGRAMS "/berth/bin"

static void add_programs(Policy *policy, const char *origin)
{
    const char *const names[] = {"berth", "berth-record"};
    for (gsize i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *inside = path_join(PROGRAMS, names[i]);
        g_autofree char *beside = places_beside_program(names[i]);
        g_autofree char *host = resolve_to_path(i == 0 ? "/proc/self/exe" : beside);
        rules_add(policy->rules, RULE_HOST, ACCESS_READ_ONLY, inside, host, origin);
    }
    g_autofree char *path = g_strconcat(PROGRAMS ":", environment_get(policy, "PATH"), NULL);
    environment_set(policy, "PATH", path, ORIGIN_DEFAULT);
    environment_set(policy, POLICY_RECORD_VARIABLE, POLICY_RECORD_SOCKET, origin);
}

void record_rules_add(Policy *policy, const Settings *settings)
{
    Label asked = settings_label(settings, KEY_CLEARANCE);
    Label ceiling = settings_label(settings, KEY_NET_CEILING);
    policy->capped = policy_find_network_grant(policy) && asked > ceiling;
    policy->clearance.label = policy->capped ? ceiling : asked;
    for (guint i = 0; i < settings->len; i++) {
        const Setting *setting = settings->pdata[i];
        if (setting->key != KEY_RECORD && setting->key != KEY_RECORD_WRITE)
            continue;
        strings_add_once(setting->key == KEY_RECORD ? policy->clearance.domains : policy->writable,
                         setting->value);
        if (policy->has_record)
            continue;
        policy->has_record = TRUE;
        rules_add(policy->rules, RULE_RECORD, ACCESS_READ_ONLY, POLICY_RECORD, NULL,
                  setting->origin);
        rules_add(policy->rules, RULE_SOCKET, ACCESS_READ_WRITE, POLICY_RECORD_SOCKET, NULL,
                  setting->origin);
        add_programs(policy, setting->origin);
    }
}
