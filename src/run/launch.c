#include "run/launch.h"

#include <string.h>

#include "base/dir.h"
#include "base/error.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/environment.h"
#include "policy/rules.h"
#include "stage/downloads.h"

static gboolean shows_inside(const Policy *policy, const char *host)
{
    g_autofree char *resolved = resolve_to_path(host);
    const Rule *rule = rules_find(policy->rules, resolved);
    return rule && rule->kind == RULE_HOST;
}

static void name_shell(Run *run)
{
    Policy *policy = run->context->policy;
    const char *shell = g_getenv("SHELL");
    if (shell && g_path_is_absolute(shell) && !shows_inside(policy, shell))
        observer_tell(run->context->observer, NOTICE_WARNING,
                      "your shell '%s' is not visible inside; grant it with --ro", shell);
    if (!shell || !*shell || (g_path_is_absolute(shell) && !shows_inside(policy, shell)))
        shell = "/bin/sh";
    run->argv = g_strdupv((char *[]){(char *)shell, NULL});
    run->command = command_new_shell(run->argv, policy->checkout);
    environment_set(policy, "SHELL", shell, ORIGIN_DEFAULT);
}

void launch_name_command(Run *run)
{
    const Policy *policy = run->context->policy;
    if (!run->argv) {
        name_shell(run);
        return;
    }
    char *inside = path_rebase(run->argv[0], policy->checkout, policy->workspace);
    if (inside) {
        g_free(run->argv[0]);
        run->argv[0] = inside;
    }
    if (policy->live)
        return;
    g_autoptr(GPtrArray) variables = environment_list(policy, TRUE);
    run->command = command_new(run->argv, policy->directory, variables);
}

/* Code that is not trusted must not leave packages for other checkouts to build with. */
static char *find_downloads(const Store *store, const Rule *rule, Downloads *downloads,
                            GError **error)
{
    g_autofree char *volume = store_volume(store, rule->source, !store->unshared, error);
    if (!volume || g_str_equal(path_name(rule->path), rule->source))
        return volume && rule->own_layer ? downloads_add(downloads, volume, rule->seed, error)
                                         : g_steal_pointer(&volume);
    g_autofree char *part = path_join(volume, path_name(rule->path));
    return dir_ensure(part, error) ? downloads_add(downloads, part, rule->seed, error) : NULL;
}

static gboolean bind_rule(const Run *run, Rule *rule, Downloads *downloads, GError **error)
{
    const Store *store = run->context->store;
    char *source;
    if (rule->kind == RULE_WORKSPACE)
        source = path_join(run->stage->workspace_path, rule->source);
    else if (rule->kind == RULE_CACHE)
        source = path_join(run->stage->root, "cache");
    else if (rule->kind == RULE_VOLUME)
        source = store_volume(store, rule->source, FALSE, error);
    else if (rule->kind == RULE_DOWNLOADS)
        source = find_downloads(store, rule, downloads, error);
    else
        return TRUE;
    g_free(rule->source);
    rule->source = source;
    return source != NULL;
}

/* The stand-ins are known only once the checkout has been scanned. */
static void add_git_rules(const Run *run, GPtrArray *rules)
{
    const Sources *sources = run->sources;
    for (guint i = 0; i < sources->stand_ins->len; i++) {
        const char *path = sources->stand_ins->pdata[i];
        g_autofree char *inside = path_join(run->context->policy->workspace, path);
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

static GPtrArray *bind_rules(const Run *run, Downloads *downloads, GError **error)
{
    const Policy *policy = run->context->policy;
    g_autoptr(GPtrArray) rules = rules_new();
    for (guint i = 0; i < policy->rules->len; i++)
        rules_add_copy(rules, policy->rules->pdata[i]);
    if (run->sources)
        add_git_rules(run, rules);
    for (guint i = 0; i < rules->len; i++)
        if (!bind_rule(run, rules->pdata[i], downloads, error))
            return NULL;
    return g_steal_pointer(&rules);
}

static void explain_exec_failure(const Run *run)
{
    const Policy *policy = run->context->policy;
    const char *name = run->argv[0];
    g_autofree char *host = strchr(name, '/')
                                ? g_canonicalize_filename(name, run->context->directory)
                                : g_find_program_in_path(name);
    g_autofree char *resolved = host && access(host, F_OK) == 0 ? resolve_to_path(host) : NULL;
    const char *cause = g_strerror(run->ending.exec_errno);
    g_autofree char *dir = resolved ? path_parent(resolved) : NULL;
    g_autofree char *quoted = dir ? text_quote_command((char *[]){dir, NULL}) : NULL;
    g_autofree char *advice = NULL;

    if (run->ending.exec_errno == ENOENT && !resolved)
        cause = "command not found";
    else if (run->ending.exec_errno == ENOENT && shows_inside(policy, resolved) &&
             shows_inside(policy, host))
        advice = g_strdup("; if it is a script, grant its interpreter with --ro");
    else if (run->ending.exec_errno == ENOENT && !path_below(resolved, policy->checkout))
        advice = g_strdup_printf("; it is '%s' on the host: add --ro %s", resolved, quoted);
    observer_tell(run->context->observer, NOTICE_WARNING, "cannot run '%s': %s%s", name, cause,
                  advice ? advice : "");
}

static void explain_limit(const Run *run)
{
    const Policy *policy = run->context->policy;
    Hit hit = run->ending.limit;
    const Limit *limit = hit == HIT_TIMEOUT  ? &policy->timeout
                         : hit == HIT_MEMORY ? &policy->memory
                                             : &policy->pids;
    const char *name = hit == HIT_TIMEOUT ? "timeout" : hit == HIT_MEMORY ? "memory" : "pids";
    observer_tell(run->context->observer, NOTICE_WARNING, "the command %s the %s limit of %s (%s)",
                  hit == HIT_MAYBE_PIDS ? "may have hit" : "hit", name, limit->text, limit->origin);
    if (hit != HIT_MAYBE_PIDS)
        report_set_limit(run->report, name);
}

static RemapMode remap_mode(const Run *run)
{
    /* In a shell's prompt, a mapped path would be one that does not exist there. */
    const char *fallback = run->command && run->command->is_shell ? "never" : "auto";
    const char *mode = settings_text(run->context->settings, KEY_REMAP, fallback);
    return g_str_equal(mode, "auto")     ? REMAP_AUTO
           : g_str_equal(mode, "always") ? REMAP_ALWAYS
                                         : REMAP_NEVER;
}

gboolean launch_command(Run *run, GError **error)
{
    Observer *observer = run->context->observer;
    g_autoptr(Downloads) downloads =
        downloads_new(run->context->store, run->context->policy->net != NULL);
    g_autoptr(GPtrArray) rules = bind_rules(run, downloads, error);
    auto_fd int phase = run->state ? state_open_phase(run->state) : -1;
    Launch launch = {run->context->policy, rules, run->argv,     run->network,
                     remap_mode(run),      phase, PHASE_FINISHED};
    if (!rules || !sandbox_execute(&launch, &run->ending, error))
        return FALSE;
    report_mark(run->report, "command_ms");
    if (run->ending.exec_errno)
        explain_exec_failure(run);
    if (run->ending.limit)
        explain_limit(run);

    g_autoptr(GError) cause = NULL;
    if (!run->ending.killed && !downloads_publish(downloads, &cause))
        observer_tell(observer, NOTICE_WARNING, "not all downloads were kept: %s", cause->message);
    return TRUE;
}
