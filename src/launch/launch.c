#include "launch/launch.h"

#include "base/dir.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "launch/advice.h"
#include "launch/compiler_cache.h"
#include "launch/named_paths.h"
#include "launch/traffic.h"
#include "launch/withheld.h"
#include "policy/git_rules.h"
#include "policy/git_settings.h"
#include "policy/network.h"
#include "policy/presets.h"
#include "policy/registries.h"
#include "policy/rules.h"
#include "record/service.h"

#include "base/error.h"
#include "launch/input_links.h"
#include "store/volume.h"
#include "workspace/downloads.h"
#include "workspace/foreign.h"

char *launch_find_downloads(const Store *store, const Rule *rule, gboolean shared, GError **error)
{
    g_autofree char *volume = volume_open(store, rule->source, shared, error);
    if (!volume || g_str_equal(path_name(rule->path), rule->source))
        return g_steal_pointer(&volume);
    g_autofree char *part = path_join(volume, path_name(rule->path));
    return dir_ensure(part, error) ? g_steal_pointer(&part) : NULL;
}

const char *launch_find_seed(const Task *task, const Rule *rule)
{
    if (!rule->seed || !task->sources ||
        (task->policy->backend->isolates && !foreign_below(rule->seed, FOREIGN_GLANCE)))
        return rule->seed;
    g_autofree char *group = g_strconcat("toolchain ", rule->source, NULL);
    g_auto(GStrv) manifests = presets_list(group, "manifest");
    for (guint i = 0; i < tree_size(task->sources->tree); i++)
        if (g_strv_contains((const char **)manifests,
                            path_name(tree_entry(task->sources->tree, i)->path)))
            return rule->seed;
    return NULL;
}

/* What is set up for the length of one launch. */
typedef struct {
    const Task *task;
    Service *service;
    Downloads *downloads;
} Setup;

static char *provide_own(const Setup *setup, const Rule *rule, GError **error)
{
    const Store *store = setup->task->context->store;
    if (rule->kind != RULE_DOWNLOADS)
        return volume_open(store, rule->source, rule->kind == RULE_SHARED_VOLUME, error);

    /* Code that is not trusted must not leave packages for other checkouts to build with. */
    g_autofree char *volume =
        launch_find_downloads(store, rule, !store->unshared && !rule->unshared, error);
    return volume && rule->own_layer ? downloads_add(setup->downloads, rule->source, volume,
                                                     launch_find_seed(setup->task, rule), error)
                                     : g_steal_pointer(&volume);
}

static gboolean bind_rule(const Setup *setup, Rule *rule, GError **error)
{
    const Task *task = setup->task;
    if (rule_is_compiler_cache(rule))
        return compiler_cache_bind(task, rule, error);
    char *source;
    /* Only the private copy of .git is ever writable, never the stand-in itself. */
    gboolean is_git = rule->kind == RULE_WORKSPACE && g_str_equal(rule->source, ".git");
    if (is_git)
        rule->access = task->git ? ACCESS_READ_WRITE : ACCESS_READ_ONLY;
    if (is_git && task->git)
        source = g_strdup(git_write_dir(task->git));
    else if (rule->kind == RULE_WORKSPACE)
        source = g_build_filename(task->view.root, "workspace", rule->source, NULL);
    else if (rule->kind == RULE_CACHE)
        source = path_join(task->view.root, "cache");
    else if (setup->service && (rule->kind == RULE_RECORD || rule->kind == RULE_SOCKET))
        source =
            g_strdup(rule->kind == RULE_RECORD ? setup->service->view : setup->service->socket);
    else if (rule_is_volume(rule) || rule->kind == RULE_LENT)
        source = task->provide ? task->provide(task, rule, error) : provide_own(setup, rule, error);
    else
        return TRUE;
    g_free(rule->source);
    rule->source = source;
    return source != NULL;
}

/* The stand-ins are known only once the checkout has been scanned. */
static void add_git_rules(const Task *task, GPtrArray *rules)
{
    const Sources *sources = task->sources;
    if (task->git)
        git_write_add_rules(task->git, rules);
    if (sources->user)
        git_settings_extend(rules, sources->user);
    for (guint i = 0; i < sources->stand_ins->len; i++) {
        const char *path = sources->stand_ins->pdata[i];
        g_autofree char *inside = path_join(task->policy->workspace, path);
        rules_add(rules, RULE_WORKSPACE, ACCESS_READ_ONLY, inside, path, ORIGIN_DEFAULT);
    }
    for (guint i = 0; i < sources->object_dirs->len; i += 2)
        git_rules_add_objects(rules, sources->object_dirs->pdata[i],
                              sources->object_dirs->pdata[i + 1]);
}

/* The policy knows what a glob matches in the checkout, but not among the stage's outputs. */
static void add_output_masks(const Task *task, GPtrArray *rules)
{
    const Policy *policy = task->policy;
    g_autofree char *workspace = path_join(task->view.root, "workspace");
    g_autoptr(GPtrArray) matches = strings_new();
    for (guint i = 0; i < policy->scope->denied->len; i++)
        if (glob_has_wildcard(policy->scope->denied->pdata[i]))
            glob_expand(workspace, policy->scope->denied->pdata[i], matches);
    for (guint i = 0; i < matches->len; i++) {
        g_autofree char *inside = path_rebase(matches->pdata[i], workspace, policy->workspace);
        if (file_stat_at(AT_FDCWD, matches->pdata[i], &(struct stat){0}) &&
            rules_find(policy->rules, inside)->kind == RULE_WORKSPACE)
            rules_add(rules, RULE_MASK, ACCESS_DENY, inside, matches->pdata[i], "a denied glob");
    }
}

/* A mount point stays in the home, where a later run may see it. Maven refuses an empty file. */
static void fill_mount_point(const GPtrArray *rules, const Rule *rule)
{
    const char *path = path_below(rule->path, POLICY_HOME), *name;
    g_autofree char *blank = path ? registries_find_blank(rule->path) : NULL;
    g_autofree char *dir = blank ? path_parent(rule->path) : NULL;
    const Rule *home = dir ? rules_find(rules, dir) : NULL;
    if (!home || !rule_is_volume(home) || !g_str_equal(home->path, POLICY_HOME))
        return;
    auto_fd int top = open(home->source, O_PATH | O_DIRECTORY | O_CLOEXEC);
    auto_fd int parent = top < 0 ? -1 : dir_make_parent_at(top, path, 0755, &name);
    auto_fd int fd =
        parent < 0 ? -1 : file_open_at(parent, name, O_WRONLY | O_CREAT | O_NONBLOCK, 0644);
    struct stat st;
    if (fd >= 0 && fstat(fd, &st) == 0 && S_ISREG(st.st_mode) && st.st_size == 0)
        fd_write_all(fd, blank, strlen(blank));
}

static GPtrArray *bind_rules(const Setup *setup, GError **error)
{
    const Task *task = setup->task;
    const Policy *policy = task->policy;
    g_autoptr(GPtrArray) rules = rules_new();
    for (guint i = 0; i < policy->rules->len; i++)
        rules_add_copy(rules, policy->rules->pdata[i]);
    if (task->sources)
        add_git_rules(task, rules);
    if (task->view.root) {
        g_autoptr(GPtrArray) repeated = rules_new();
        add_output_masks(task, rules);
        rules_rank(rules, repeated);
    }
    for (guint i = 0; i < policy->to_create->len; i++)
        if (!dir_ensure(policy->to_create->pdata[i], error))
            return NULL;
    for (guint i = 0; i < policy->missing->len; i++)
        if (mkdir(policy->missing->pdata[i], 0777) < 0 && errno != EEXIST &&
            !error_errno(error, "cannot create '%s'", (char *)policy->missing->pdata[i]))
            return NULL;
    for (guint i = 0; i < rules->len; i++)
        if (!bind_rule(setup, rules->pdata[i], error))
            return NULL;
    for (guint i = 0; i < rules->len; i++)
        fill_mount_point(rules, rules->pdata[i]);
    return g_steal_pointer(&rules);
}

static RemapMode remap_mode(const Task *task)
{
    /* In an interactive shell, a mapped path in the prompt would not exist inside. */
    const char *fallback = task->is_shell ? "never" : "auto";
    const char *mode = settings_text(task->context->settings, KEY_REMAP);
    mode = mode ? mode : fallback;
    return g_str_equal(mode, "auto")     ? REMAP_AUTO
           : g_str_equal(mode, "always") ? REMAP_ALWAYS
                                         : REMAP_NEVER;
}

static gboolean execute(const Setup *setup, Network *network, Launched *launched, GError **error)
{
    const Task *task = setup->task;
    g_autoptr(GPtrArray) rules = bind_rules(setup, error);
    const Policy *policy = task->policy;
    const Store *store = task->context->store;
    gboolean needs_place = !task->place && !task->view.shared && !policy->backend->isolates;
    g_autoptr(Scratch) scratch = rules && needs_place ? scratch_new(store, error) : NULL;
    if (!rules || (needs_place && !scratch))
        return FALSE;
    g_autofree char *root = g_strconcat(scratch ? scratch->path : task->place, "/root", NULL);
    g_autofree char *kept = store_kept_dir(store, task->run);
    g_autofree char *directory = path_join(policy->workspace, policy->directory);
    auto_fd int port = -1;
    g_auto(GStrv) variables = compiler_cache_list_variables(task, rules, &port, error);
    if (!variables)
        return FALSE;
    g_autofree char *stage = task->view.root ? path_join(task->view.root, "workspace") : NULL;
    g_autoptr(GPtrArray) probed = named_paths_list_private(task);
    Launch launch = {.policy = policy,
                     .rules = rules,
                     .argv = task->argv,
                     .pipes = task->pipes,
                     .environment = variables,
                     .workspace = policy->workspace,
                     .directory = directory,
                     .network = network,
                     .remap = remap_mode(task),
                     .end_fd = task->view.end_fd,
                     .end_mark = task->view.end_mark,
                     .sighting = &launched->sighting,
                     .notes_programs = task->view.shared != NULL,
                     .watched = stage ? task->view.watched : NULL,
                     .stage = stage,
                     .probed = probed,
                     .store = store->path,
                     .root = root,
                     .kept = kept,
                     .shared = task->view.shared,
                     .has_overlay = task->view.has_overlay};
    if (!sandbox_execute(&launch, &launched->ending, error))
        return FALSE;
    advice_give(task, &launched->ending, &launched->sighting);
    return TRUE;
}

static gboolean execute_with_relay(const Setup *setup, Network *network, Report *report,
                                   Launched *launched, GError **error)
{
    if (!gateway_is_needed(setup->task->policy))
        return execute(setup, network, launched, error);
    g_autoptr(Gateway) gateway = traffic_start(setup->task, network, error);
    if (!gateway || !execute(setup, network, launched, error))
        return FALSE;
    traffic_finish(setup->task, gateway, report);
    return TRUE;
}

static Service *start_record(const Task *task, Launched *launched, GError **error)
{
    const Context *context = task->context;
    const Policy *policy = task->policy;
    ServiceRequest request = {.store = context->store,
                              .policy = policy,
                              .run = task->run,
                              .mode = settings_text(context->settings, KEY_RECORD_MODE),
                              .replay = settings_text(context->settings, KEY_REPLAY),
                              .held = &launched->holds,
                              .observer = context->observer};
    Service *service = service_start(&request, error);
    if (!service)
        return NULL;
    g_autofree char *why = service->fallback ? g_strdup_printf(" (%s)", service->fallback) : NULL;
    launched->record = g_strdup_printf("record %s%s up to %s%s, as run %s",
                                       service->uses_fuse ? "live" : "rendered", why ? why : "",
                                       label_name(policy->clearance.label),
                                       policy->capped ? " (capped by net_ceiling)" : "", task->run);
    return service;
}

static void finish_record(const Task *task, Service *service, Launched *launched, Report *report)
{
    const char *mode = !service ? NULL : service->uses_fuse ? "live" : "render";
    report_set(report, "replay", service ? service_finish(service, &launched->holds) : json_null());
    report_set(report, "record_mode", json_text(mode));
    report_set(report, "run", json_string(task->run));
    report_set(report, "label", json_string(label_name(launched->holds.label)));
    g_clear_pointer(&service, service_free);
}

gboolean launch_task(const Task *task, Report *report, Launched *launched, GError **error)
{
    const Context *context = task->context;
    const Policy *policy = task->policy;
    *launched = (Launched){.holds = clearance_new(LABEL_PUBLIC)};
    if (task->view.holds)
        clearance_raise(&launched->holds, task->view.holds);
    g_autoptr(Network) network =
        task->network || policy->net || !policy->backend->isolates ? NULL : network_start();
    g_autoptr(Downloads) downloads = downloads_new(context->store, policy_is_online(policy));
    Setup setup = {.task = task, .downloads = downloads};
    if (!input_links_note_writable(context->store, policy, error))
        return FALSE;
    if (policy->has_record && !(setup.service = start_record(task, launched, error)))
        return FALSE;
    if (task->status || launched->record)
        observer_tell(context->observer, NOTICE_STATUS, "%s%s%s", task->status ? task->status : "",
                      task->status && launched->record ? "; " : "",
                      launched->record ? launched->record : "");

    for (guint i = 0; i < policy->remarks->len; i++)
        observer_tell(context->observer, NOTICE_WARNING, "%s", (char *)policy->remarks->pdata[i]);
    withheld_mention_registries(task);

    gint64 began = time_now(CLOCK_MONOTONIC);
    gboolean done =
        execute_with_relay(&setup, network ? network : task->network, report, launched, error);
    finish_record(task, setup.service, launched, report);
    if (!done)
        return FALSE;
    launched->took_ms = (time_now(CLOCK_MONOTONIC) - began) / NS_PER_MS;
    report_set(report, "limit", json_text(task_limit_name(&launched->ending)));
    g_autoptr(GError) cause = NULL;
    if (!launched->ending.killed && launched->holds.label == LABEL_PUBLIC &&
        !downloads_publish(downloads, &cause))
        observer_tell(context->observer, NOTICE_WARNING, "not all downloads were kept: %s",
                      cause->message);
    return TRUE;
}
