#include "check/check.h"

#include <string.h>

#include "base/error.h"
#include "base/path.h"

#include "policy/real_path.h"

void check_add_caveat(const Check *check, const char *kind, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *detail = g_strdup_vprintf(format, args);
    va_end(args);
    json_array_append_new(check->caveats,
                          json_pack("{ss so}", "kind", kind, "detail", json_text(detail)));
}

char *check_find_path(const Check *check, const char *typed, const char *flag, GError **error)
{
    /* Not resolved on the host: the working tree has no say in what a commit's path means. */
    const Policy *policy = check->policy;
    g_autofree char *host = g_canonicalize_filename(typed, check->context->directory);
    const char *path = path_below(host, policy->checkout);
    path = path ? path : path_below(host, policy->workspace);
    if (!path)
        error_set(error, "'%s' (flag %s) lies outside the tree", typed, flag);
    return g_strdup(path);
}

typedef struct {
    const Check *check;
    const CheckTask *task;
} Provider;

static char *provide(const Task *task, const Rule *rule, GError **error)
{
    const Provider *provider = task->data;
    const Check *check = provider->check;
    g_autoptr(GPtrArray) below = g_ptr_array_new_with_free_func(g_free);
    if (rule->kind == RULE_LENT) {
        g_ptr_array_add(below, g_strdup(rule->source));
        return throwaway_view(check->throwaway, below, NULL, error);
    }
    g_autofree char *name = g_strconcat(rule->source, "-", path_name(rule->path), NULL);
    g_autofree char *layer =
        provider->task->downloads ? path_join(provider->task->downloads, name) : NULL;
    char *volume = launch_find_downloads(task->context->store, rule, TRUE, error);
    if (!volume)
        return NULL;
    if (provider->task->prepared)
        g_ptr_array_add(below,
                        g_build_filename(provider->task->prepared->dir, "downloads", name, NULL));
    g_ptr_array_add(below, volume);
    const char *seed = launch_find_seed(task, rule);
    if (seed)
        g_ptr_array_add(below, g_strdup(seed));
    return throwaway_view(check->throwaway, below, layer, error);
}

gboolean check_launch(const Check *check, const CheckTask *task, Ending *ending, GError **error)
{
    g_autofree char *id = store_name_run();
    g_auto(GStrv) argv = g_strdupv((char **)task->argv);
    real_path_replace(task->policy, argv);
    Provider provider = {.check = check, .task = task};
    Task launch = {.context = check->context,
                   .policy = task->policy,
                   .run = id,
                   .argv = argv,
                   .view = {.root = task->view.root,
                            .has_overlay = task->view.has_overlay,
                            .holds = task->view.holds,
                            .end_fd = -1},
                   .sources = task->sources,
                   .place = check->throwaway->scratch->path,
                   .provide = provide,
                   .data = &provider};
    g_auto(Launched) launched = {0};
    gboolean done = launch_task(&launch, check->report, &launched, error);
    if (launched.record)
        check_add_caveat(check, "record", "%s", launched.record);
    sandbox_release(&launched.ending);
    *ending = launched.ending;
    return done;
}

gboolean check_is_range(const CheckRequest *request)
{
    return strstr(request->revision, "..") != NULL;
}
