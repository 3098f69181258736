#include "run/job.h"

#include <string.h>

#include "base/dir.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/rules.h"
#include "store/state.h"

gboolean job_shows(const Policy *policy, const char *host)
{
    g_autofree char *resolved = resolve_to_path(host);
    const Rule *rule = rules_find(policy->rules, resolved);
    return rule && rule->kind == RULE_HOST;
}

char *job_find_downloads(const Store *store, const Rule *rule, gboolean shared, GError **error)
{
    g_autofree char *volume = store_volume(store, rule->source, shared, error);
    if (!volume || g_str_equal(path_name(rule->path), rule->source))
        return g_steal_pointer(&volume);
    g_autofree char *part = path_join(volume, path_name(rule->path));
    return dir_ensure(part, error) ? g_steal_pointer(&part) : NULL;
}

static gboolean bind_rule(const Job *job, Rule *rule, GError **error)
{
    char *source;
    if (rule->kind == RULE_WORKSPACE)
        source = g_build_filename(job->stage_root, "workspace", rule->source, NULL);
    else if (rule->kind == RULE_CACHE)
        source = path_join(job->stage_root, "cache");
    else if (rule->kind == RULE_VOLUME || rule->kind == RULE_DOWNLOADS || rule->kind == RULE_LENT)
        source = job->provide(job, rule, error);
    else
        return TRUE;
    g_free(rule->source);
    rule->source = source;
    return source != NULL;
}

/* The stand-ins are known only once the checkout has been scanned. */
static void add_git_rules(const Job *job, GPtrArray *rules)
{
    const Sources *sources = job->sources;
    for (guint i = 0; i < sources->stand_ins->len; i++) {
        const char *path = sources->stand_ins->pdata[i];
        g_autofree char *inside = path_join(job->policy->workspace, path);
        rules_add(rules, RULE_WORKSPACE, ACCESS_READ_ONLY, inside, path, ORIGIN_DEFAULT);
    }
    for (guint i = 0; i < sources->object_dirs->len; i++) {
        const char *host = sources->object_dirs->pdata[i];
        g_autofree char *inside = g_strdup_printf(OBJECTS_PATH "/%u", i);
        rules_add(rules, RULE_HOST, ACCESS_READ_ONLY, inside, host, ORIGIN_DEFAULT);
        /* It names host paths, and the stand-in lists those directories already. */
        g_autofree char *borrowed = path_join(host, "info/alternates");
        g_autofree char *cover = path_join(inside, "info/alternates");
        if (g_file_test(borrowed, G_FILE_TEST_EXISTS))
            rules_add(rules, RULE_FILE, ACCESS_READ_ONLY, cover, "", ORIGIN_DEFAULT);
    }
    g_autoptr(GPtrArray) repeated = rules_new();
    rules_rank(rules, repeated);
}

static GPtrArray *bind_rules(const Job *job, GError **error)
{
    const Policy *policy = job->policy;
    g_autoptr(GPtrArray) rules = rules_new();
    for (guint i = 0; i < policy->rules->len; i++)
        rules_add_copy(rules, policy->rules->pdata[i]);
    if (job->sources)
        add_git_rules(job, rules);
    for (guint i = 0; i < rules->len; i++)
        if (!bind_rule(job, rules->pdata[i], error))
            return NULL;
    return g_steal_pointer(&rules);
}

static void explain_exec_failure(const Job *job, const Ending *ending)
{
    const Policy *policy = job->policy;
    const char *name = job->argv[0];
    g_autofree char *host = strchr(name, '/')
                                ? g_canonicalize_filename(name, job->context->directory)
                                : g_find_program_in_path(name);
    g_autofree char *resolved = host && access(host, F_OK) == 0 ? resolve_to_path(host) : NULL;
    const char *cause = g_strerror(ending->exec_errno);
    g_autofree char *dir = resolved ? path_parent(resolved) : NULL;
    g_autofree char *quoted = dir ? text_quote_command((char *[]){dir, NULL}) : NULL;
    g_autofree char *advice = NULL;

    if (ending->exec_errno == ENOENT && !resolved)
        cause = "command not found";
    else if (ending->exec_errno == ENOENT && job_shows(policy, resolved) && job_shows(policy, host))
        advice = g_strdup("; if it is a script, grant its interpreter with --ro");
    else if (ending->exec_errno == ENOENT && !path_below(resolved, policy->checkout))
        advice = g_strdup_printf("; it is '%s' on the host: add --ro %s", resolved, quoted);
    observer_tell(job->context->observer, NOTICE_WARNING, "cannot run '%s': %s%s", name, cause,
                  advice ? advice : "");
}

const char *job_limit_name(const Ending *ending)
{
    static const char *const names[] = {
        [HIT_PIDS] = "pids", [HIT_MEMORY] = "memory", [HIT_TIMEOUT] = "timeout"};
    return names[ending->limit];
}

static void explain_limit(const Job *job, const Ending *ending)
{
    const Policy *policy = job->policy;
    const Limit *limit = ending->limit == HIT_TIMEOUT  ? &policy->timeout
                         : ending->limit == HIT_MEMORY ? &policy->memory
                                                       : &policy->pids;
    const char *name = job_limit_name(ending);
    observer_tell(job->context->observer, NOTICE_WARNING, "the command %s the %s limit of %s (%s)",
                  name ? "hit" : "may have hit", name ? name : "pids", limit->text, limit->origin);
}

static RemapMode remap_mode(const Job *job)
{
    /* In a shell's prompt, a mapped path would be one that does not exist there. */
    const char *fallback = job->is_shell ? "never" : "auto";
    const char *mode = settings_text(job->context->settings, KEY_REMAP, fallback);
    return g_str_equal(mode, "auto")     ? REMAP_AUTO
           : g_str_equal(mode, "always") ? REMAP_ALWAYS
                                         : REMAP_NEVER;
}

gboolean job_execute(const Job *job, Ending *ending, GError **error)
{
    g_autoptr(GPtrArray) rules = bind_rules(job, error);
    Launch launch = {job->policy,     rules,       job->argv,     job->network,
                     remap_mode(job), job->end_fd, PHASE_FINISHED};
    if (!rules || !sandbox_execute(&launch, ending, error))
        return FALSE;
    if (ending->exec_errno)
        explain_exec_failure(job, ending);
    if (ending->limit)
        explain_limit(job, ending);
    return TRUE;
}
