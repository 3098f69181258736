#include "launch/advice.h"

#include <string.h>

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "launch/withheld.h"
#include "policy/presets.h"
#include "policy/resolve.h"

/* The flags that would make a program of the host start inside; NULL if it is visible there. */
static char *suggest_grant(const Policy *policy, const char *program)
{
    g_autofree char *resolved = resolve_to_path(program);
    g_autofree char *dir = path_parent(resolved);
    g_autofree char *home = resolve_to_path(g_get_home_dir());
    g_autofree char *typed_dir = path_parent(program);
    gboolean linked = !g_str_equal(resolved, program) && !task_shows(policy, typed_dir);
    if (access(program, F_OK) < 0 || path_below(resolved, policy->checkout) ||
        (task_shows(policy, program) && !linked))
        return NULL;
    char *wanted = path_below(home, dir) || path_below(policy->checkout, dir) ? resolved : dir;
    if (!linked)
        return text_quote_command((char *[]){(char *)"--ro", wanted, NULL});

    /* Python finds its virtual environment by the place of the link. */
    g_autofree char *prefix = path_parent(typed_dir);
    g_autofree char *sign = path_join(prefix, "pyvenv.cfg");
    char *link = access(sign, F_OK) == 0 && !path_below(home, prefix) ? prefix : (char *)program;
    gboolean needs_target = !task_shows(policy, resolved);
    return text_quote_command(
        (char *[]){(char *)"--ro", link, needs_target ? (char *)"--ro" : NULL, wanted, NULL});
}

static char *read_interpreter(const char *script)
{
    char line[256] = "";
    g_autofree char *resolved = resolve_to_path(script);
    auto_fd int fd = file_open_regular_at(AT_FDCWD, resolved, &(struct stat){0});
    if (fd < 0 || read(fd, line, sizeof line - 1) < 2 || !g_str_has_prefix(line, "#!"))
        return NULL;
    const char *start = line + 2 + strspn(line + 2, " \t");
    return g_strndup(start, strcspn(start, " \t\n"));
}

static char *explain_absence(const Task *task)
{
    const char *name = task->argv[0];
    g_autofree char *host = strchr(name, '/')
                                ? g_canonicalize_filename(name, task->context->directory)
                                : g_find_program_in_path(name);
    g_autofree char *grant = host ? suggest_grant(task->policy, host) : NULL;
    if (grant)
        return g_strdup_printf("it is on the host, but not inside; add %s", grant);
    g_autofree char *interpreter = host ? read_interpreter(host) : NULL;
    if (interpreter && g_str_has_suffix(interpreter, "\r"))
        return g_strdup("its #! line ends in a carriage return; save it with Unix line ends");
    grant = interpreter && *interpreter == '/' ? suggest_grant(task->policy, interpreter) : NULL;
    if (grant)
        return g_strdup_printf("its interpreter '%s' is on the host, but not inside; add %s",
                               interpreter, grant);
    return g_strdup(strchr(name, '/') ? g_strerror(ENOENT) : "command not found");
}

static void explain_exec_failure(const Task *task, const Ending *ending)
{
    g_autofree char *cause = ending->exec_errno == ENOENT
                                 ? explain_absence(task)
                                 : g_strdup(g_strerror(ending->exec_errno));
    observer_tell(task->context->observer, NOTICE_WARNING, "cannot run '%s': %s", task->argv[0],
                  cause);
}

static void explain_limit(const Task *task, const Ending *ending)
{
    const Policy *policy = task->policy;
    const Limit *limit = ending->limit == HIT_TIMEOUT  ? &policy->timeout
                         : ending->limit == HIT_MEMORY ? &policy->memory
                                                       : &policy->pids;
    const char *name = task_limit_name(ending);
    observer_tell(task->context->observer, NOTICE_WARNING, "the command %s the %s limit of %s (%s)",
                  name ? "hit" : "may have hit", name ? name : "pids", limit->text, limit->origin);
}

/* A tool that searches upwards from the stage's real path finds the user's own files. */
static void mention_found_above(const Task *task)
{
    g_auto(GStrv) names = presets_list("landlock", "found_above");
    for (g_autofree char *dir = g_strdup(task->context->store->path); !g_str_equal(dir, "/");) {
        g_autofree char *child = dir;
        dir = path_parent(child);
        for (char **name = names; *name; name++) {
            g_autofree char *path = path_join(dir, *name);
            if (access(path, F_OK) == 0 && !task_shows(task->policy, path))
                observer_tell(
                    task->context->observer, NOTICE_WARNING,
                    "a tool may have found '%s' above the stage, and cannot read it; grant "
                    "it with --ro, or set BERTH_HOME to a directory elsewhere",
                    path);
        }
    }
}

void advice_give(const Task *task, const Ending *ending, const Sighting *sighting)
{
    const Policy *policy = task->policy;
    if (*ending->bypassed_by)
        observer_tell(task->context->observer, NOTICE_WARNING,
                      "'%s' is static, written in Go or not built for this libc, so it bypasses "
                      "the shim and cannot find /berth; "
                      "this build is not shared, and --backend landlock runs any program",
                      ending->bypassed_by);
    if (ending->status != 0 && !policy->backend->fixes_paths)
        mention_found_above(task);
    if (ending->exec_errno)
        explain_exec_failure(task, ending);
    if (ending->output_errno)
        observer_tell(task->context->observer, NOTICE_WARNING,
                      "cannot pass on the command's output: %s", g_strerror(ending->output_errno));
    if (ending->limit)
        explain_limit(task, ending);
    /* No hints for a check, whose command is not trusted to steer the user, nor for a shell, which
     * runs many commands. */
    if (!policy->hermetic && !task->is_shell && !ending->interrupt && !ending->killed)
        withheld_mention(task, ending, sighting);
}
