#include "check/verdict.h"

#include <string.h>

#include "base/path.h"
#include "base/text.h"
#include "policy/describe.h"
#include "policy/network.h"
#include "policy/search_path.h"

#include "sandbox/landlock.h"
#include "share/programs.h"

static void add_policy_caveats(const Check *check, const Judged *judged)
{
    const Policy *policy = check->policy;
    if (policy_find_network_grant(policy))
        check_add_caveat(check, "network", "%s", policy_find_network_grant(policy));
    for (guint i = 0; i < policy->rules->len; i++) {
        const Rule *rule = policy->rules->pdata[i];
        gboolean granted = (rule->kind == RULE_HOST && !rule->is_second) ||
                           (rule->kind == RULE_DEVICE && !g_str_equal(rule->origin, "default"));
        if (granted && rule->access == ACCESS_READ_WRITE)
            check_add_caveat(check, "host write grant", "'%s' (%s)", rule->source, rule->origin);
        else if ((granted || rule->kind == RULE_LENT) && path_below(rule->path, policy->workspace))
            check_add_caveat(check, "lent input", "'%s' (%s)", rule->source, rule->origin);
    }
    if (!policy->backend->isolates)
        check_add_caveat(check, "weaker back end", "%s; see 'berth policy'", policy->backend->name);
    if (judged->ending.unbounded)
        check_add_caveat(check, "weaker back end",
                         "the default pids limit cannot be enforced here without a cgroup");
    if (landlock_version() < LANDLOCK_FILES)
        check_add_caveat(check, "weaker back end", "this kernel has no usable Landlock");
}

static json_t *describe_toolchain(const Check *check)
{
    g_autoptr(GHashTable) tools = search_path_find_tools(check->policy);
    search_path_add_program(check->policy, check->request->argv[0], tools);
    g_autoptr(json_t) hashes = programs_hash(check->context->store, tools);
    g_autoptr(GList) names = g_list_sort(g_hash_table_get_keys(tools), (GCompareFunc)strcmp);
    json_t *list = json_array();
    for (const GList *name = names; name; name = name->next)
        json_array_append_new(list, json_pack("{ss so sO?}", "name", name->data, "path",
                                              json_text(g_hash_table_lookup(tools, name->data)),
                                              "hash", json_object_get(hashes, name->data)));
    return list;
}

/* Why there is no verdict on the commit, or NULL. */
static char *find_trouble(const Check *check, const Judged *judged, const GError *failure,
                          int *status)
{
    const char *program = check->request->argv[0];
    *status = failure                    ? EXIT_BERTH_FAILED
              : judged->ending.interrupt ? 128 + judged->ending.interrupt
                                         : judged->ending.status;
    if (failure)
        return g_strdup(failure->message);
    if (judged->ending.interrupt)
        return g_strdup("interrupted");
    if (judged->ending.exec_errno &&
        (!strchr(program, '/') ||
         (*program == '/' && !path_below(program, check->policy->workspace))))
        return g_strdup_printf("'%s' could not be started, which is not the commit's doing",
                               program);
    if (judged->prepare_failed && *status == 0)
        *status = EXIT_FAILURE;
    return NULL;
}

static char *describe_terms(const Check *check, const json_t *report)
{
    g_autoptr(GPtrArray) kinds = strings_new();
    for (size_t i = 0; i < json_array_size(check->caveats); i++)
        strings_add_once(kinds, json_get_string(json_array_get(check->caveats, i), "kind"));
    g_autofree char *list = strings_join(kinds, ", ");
    GString *terms = g_string_new(NULL);
    g_string_append_printf(terms, *list ? "caveats: %s" : "hermetic%s", list);
    guint pins = (guint)json_array_size(json_object_get(report, "pins"));
    const json_t *changed = json_object_get(report, "config_changed");
    if (pins > 0)
        g_string_append_printf(terms, "; %u path%s pinned", pins, text_plural(pins));
    if (json_array_size(changed) > 0)
        g_string_append_printf(terms, "; its build config differs in '%s'%s",
                               json_string_value(json_array_get(changed, 0)),
                               json_array_size(changed) > 1 ? " and more" : "");
    return g_string_free(terms, FALSE);
}

json_t *verdict_give(const Check *check, const Judged *judged, const GError *failure)
{
    int status;
    g_autofree char *trouble = find_trouble(check, judged, failure, &status);
    const char *verdict = trouble ? "ERROR" : status == 0 ? "PASS" : "FAIL";
    const Commit *commit = check->commit;
    if (check->policy)
        add_policy_caveats(check, judged);
    /* Hashing the tools is worth its time only if someone will read the result. */
    gboolean described = check->policy && settings_last(check->context->settings, KEY_REPORT);

    json_t *report = report_finish(check->report, status);
    json_object_update_new(
        report,
        json_pack("{ss? ss? so ss so sb sO so so so so}", "commit", commit ? commit->id : NULL,
                  "tree", commit ? commit->tree : NULL, "subject",
                  json_text(commit ? commit->subject : NULL), "verdict", verdict, "error",
                  json_text(trouble), "hermetic", !trouble && json_array_size(check->caveats) == 0,
                  "caveats", check->caveats, "limit", json_text(task_limit_name(&judged->ending)),
                  "command", json_text_array(check->request->argv), "toolchain",
                  described ? describe_toolchain(check) : json_array(), "policy",
                  described ? describe_policy(check->policy) : json_null()));
    json_object_update_missing_new(report, json_pack("{sn s[] s[] s[] s[] sn}", "pin_from", "pins",
                                                     "without", "config_changed", "lfs_pointers",
                                                     "prepare"));

    g_autofree char *terms = trouble ? NULL : describe_terms(check, report);
    g_autofree char *how =
        trouble || status == 0
            ? g_strdup("")
            : g_strdup_printf("%sexit %d; ", judged->prepare_failed ? "the install step had " : "",
                              status);
    observer_tell(check->context->observer, NOTICE_WARNING, "%s%s%.12s: %s%s", verdict,
                  commit ? " " : "", commit ? commit->id : "", how, trouble ? trouble : terms);
    return report;
}

json_t *verdict_combine(json_t *reports, gboolean is_range)
{
    /* An error outweighs a failure. Among equals, the first commit counts. */
    json_t *worst = json_array_get(reports, 0);
    gboolean hermetic = TRUE;
    for (size_t i = 0; i < json_array_size(reports); i++) {
        json_t *report = json_array_get(reports, i);
        hermetic = hermetic && json_get_boolean(report, "hermetic");
        if (strcmp(json_get_string(report, "verdict"), json_get_string(worst, "verdict")) < 0)
            worst = report; /* ERROR < FAIL < PASS */
    }
    if (!is_range)
        return json_incref(worst);
    return json_pack("{si sO sO sO sb sO}", "version", JSON_FORMAT_VERSION, "verdict",
                     json_object_get(worst, "verdict"), "error", json_object_get(worst, "error"),
                     "exit", json_object_get(worst, "exit"), "hermetic", hermetic, "checks",
                     reports);
}
