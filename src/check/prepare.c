#include "check/prepare.h"

#include <fnmatch.h>
#include <string.h>

#include "base/dir.h"
#include "base/error.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/assemble.h"
#include "policy/environment.h"
#include "policy/network.h"
#include "policy/presets.h"
#include "policy/registries.h"
#include "policy/rules.h"
#include "policy/search_path.h"
#include "share/fingerprint.h"
#include "share/programs.h"

enum {
    KEPT_PER_REPOSITORY = 8
};

/* Whether a glob matches some run of whole parts of the path. */
static gboolean matches_anywhere(GStrv globs, const char *path)
{
    for (const char *rest = path; rest; rest = strchr(rest, '/'), rest += rest != NULL)
        for (char **glob = globs; *glob; glob++)
            if ((**glob == *rest || **glob == '*') &&
                fnmatch(*glob, rest, FNM_PATHNAME | FNM_LEADING_DIR) == 0)
                return TRUE;
    return FALSE;
}

static gboolean select_files(const Check *check, const Tree *tree, const Policy *policy,
                             Sources *seen, GError **error)
{
    g_autoptr(GPtrArray) named = strings_new();
    for (guint i = 0; i < check->request->prepare_inputs->len; i++) {
        char *path = check_find_path(check, check->request->prepare_inputs->pdata[i],
                                     "--prepare-input", error);
        if (!path)
            return FALSE;
        g_ptr_array_add(named, path);
        if (!tree_find(tree, path))
            return error_set(error, "the commit has no '%s' (flag --prepare-input)", path);
    }
    g_auto(GStrv) files = presets_list("check", "prepare_files");
    g_auto(GStrv) stubs = presets_list("check", "prepare_stubs");
    for (guint i = 0; i < tree_size(tree); i++) {
        const Entry *entry = tree_entry(tree, i);
        if (entry->kind == ENTRY_DIRECTORY)
            continue;
        if (path_below_any(entry->path, named) || matches_anywhere(files, entry->path))
            tree_add(seen->tree, entry->path, entry->kind)->hash = entry->hash;
        else if (matches_anywhere(stubs, entry->path))
            sources_add_made(seen, entry->path, g_bytes_new_static("", 0), NULL);
    }
    sources_add_mount_points(seen, policy->scope, policy->checkout);
    tree_add(seen->tree, policy->directory, ENTRY_DIRECTORY);
    tree_finish(seen->tree);
    return TRUE;
}

static char *find_place(const Check *check, const Policy *policy, const Tree *seen)
{
    const Store *store = check->context->store;
    g_autoptr(json_t) fingerprint = fingerprint_new(store, policy, NULL);
    g_autofree char *toolchain = fingerprint_id(fingerprint);
    g_autoptr(GHashTable) managers = search_path_find_tools(policy);
    g_auto(GStrv) names = presets_list("check", "package_managers");
    for (char **name = names; *name; name++)
        search_path_add_program(policy, *name, managers);
    g_autoptr(json_t) hashes = programs_hash(store, managers);
    g_autofree char *installers = fingerprint_id(hashes);
    g_autoptr(GPtrArray) facts = environment_list(policy, TRUE);
    for (guint i = 0; i < policy->rules->len; i++) {
        const Rule *rule = policy->rules->pdata[i];
        if (!g_str_has_prefix(rule->origin, ORIGIN_DEFAULT) &&
            !g_str_has_prefix(rule->origin, "preset"))
            g_ptr_array_add(facts, g_strdup_printf("%d %s", rule->access, rule->path));
        if (g_str_has_prefix(rule->origin, REGISTRIES_ORIGIN))
            g_ptr_array_add(facts, g_strdup(rule->source));
    }
    for (guint i = 0; i < policy->variables->len; i++) {
        const Variable *variable = policy->variables->pdata[i];
        if (g_str_has_prefix(variable->origin, REGISTRIES_ORIGIN))
            g_ptr_array_add(facts, g_strconcat(variable->name, "=", variable->value, NULL));
    }
    for (guint i = 0; i < policy->hosts->len; i++) {
        const AllowedHost *host = policy->hosts->pdata[i];
        g_ptr_array_add(facts, g_strdup_printf("host %s %u", host->name, host->port));
    }
    strings_sort(facts);
    const char *const fixed[] = {
        check->request->prepare, policy->net ? "net" : "", policy->directory, toolchain, installers,
        policy->backend->name};
    Hasher hasher;
    hasher_init(&hasher);
    for (gsize i = 0; i < G_N_ELEMENTS(fixed); i++)
        hasher_add_text(&hasher, fixed[i]);
    for (guint i = 0; i < facts->len; i++)
        hasher_add_text(&hasher, facts->pdata[i]);
    for (guint i = 0; i < tree_size(seen); i++) {
        hasher_add_text(&hasher, tree_entry(seen, i)->path);
        hasher_add(&hasher, &tree_entry(seen, i)->kind, sizeof(EntryKind));
        hasher_add(&hasher, &tree_entry(seen, i)->hash, sizeof(Hash));
    }
    g_autofree char *name = hash_to_hex(hasher_finish(&hasher));
    g_autofree char *cache_dir = layer_cache_dir(store, "prepared", check->context->checkout);
    return path_join(cache_dir, name);
}

/* Removes the commit's files, which are no part of what the step installed. */
static void remove_seen(const Tree *seen, int workspace)
{
    for (guint i = tree_size(seen); i-- > 1;) {
        const char *name;
        const Entry *entry = tree_entry(seen, i);
        auto_fd int parent = file_open_parent_at(workspace, entry->path, &name);
        if (parent >= 0)
            unlinkat(parent, name, entry->kind == ENTRY_DIRECTORY ? AT_REMOVEDIR : 0);
    }
}

static gboolean run_step(const Check *check, const Policy *policy, Sources *seen, const char *place,
                         Prepared *prepared, GError **error)
{
    g_autofree char *built = path_join(check->throwaway->scratch->path, "prepared");
    g_autofree char *layer = path_join(built, "layer");
    g_autofree char *downloads = path_join(built, "downloads");
    g_autofree char *path = path_join(layer, "workspace");
    g_autofree char *cache = path_join(layer, "cache");
    if (!dir_ensure(path, error) || !dir_ensure(cache, error))
        return FALSE;
    auto_fd int workspace = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    g_autoptr(Tree) empty = tree_new();
    Origin origin = {check->objects, seen->made, check->context->observer};
    char *const argv[] = {(char *)"/bin/sh", (char *)"-c", (char *)check->request->prepare, NULL};
    CheckTask task = {
        .policy = policy, .argv = argv, .view = {.root = layer}, .downloads = downloads};
    if (!exact_lay_out(&origin, empty, seen->tree, workspace, error) ||
        !check_launch(check, &task, &prepared->ending, error))
        return FALSE;
    if (prepared->ending.status != 0 || prepared->ending.interrupt ||
        prepared->ending.limit > HIT_MAYBE_PIDS)
        return TRUE;

    remove_seen(seen->tree, workspace);
    const Store *store = check->context->store;
    g_autofree char *parent = path_parent(place);
    prepared->result = layer_cache_put(store, built, place, error);
    layer_cache_trim(store, parent, KEPT_PER_REPOSITORY);
    return prepared->result != NULL;
}

static char *find_compiler(const char *package)
{
    g_auto(GStrv) places = presets_list("check", "installed_programs");
    g_auto(GStrv) compilers = presets_list("check", "compilers");
    for (char **place = places; *place; place++) {
        for (char **compiler = compilers; *compiler; compiler++) {
            g_autofree char *path = g_build_filename(package, *place, *compiler, NULL);
            if (lstat(path, &(struct stat){0}) == 0)
                return g_steal_pointer(&path);
        }
    }
    return NULL;
}

/* Looks for compilers among the installed packages: the commit may have picked the program that
 * judges it. */
static void look_for_compilers(const Check *check, const CachedLayer *result, const Tree *seen)
{
    g_autofree char *workspace = g_build_filename(result->dir, "layer/workspace", NULL);
    g_autofree char *dir = path_join(workspace, check->policy->directory);
    const char *program = check->request->argv[0];
    g_autofree char *inside = path_rebase(program, check->policy->workspace, workspace);
    g_autofree char *named = inside ? g_strdup(inside) : g_canonicalize_filename(program, dir);
    struct stat st;
    if (strchr(program, '/') && path_below(named, workspace) && lstat(named, &st) == 0) {
        check_add_caveat(check, "chosen compiler", "the commit's lock file chose '%s'", program);
        return;
    }
    for (guint i = 0; i < tree_size(seen); i++) {
        g_autofree char *package = path_join(workspace, tree_entry(seen, i)->path);
        g_autofree char *compiler =
            tree_entry(seen, i)->kind == ENTRY_DIRECTORY ? find_compiler(package) : NULL;
        if (compiler) {
            check_add_caveat(check, "chosen compiler", "the commit's lock file chose '%s'",
                             path_below(compiler, workspace));
            return;
        }
    }
}

/* The settings for the install step, without those that are only for the check's command. */
static Settings *select_settings(const Context *context)
{
    Settings *selected = g_ptr_array_new();
    for (guint i = 0; i < context->settings->len; i++) {
        Setting *setting = context->settings->pdata[i];
        Key key = setting->key;
        if (key != KEY_NET && key != KEY_ALLOW_HOSTS && key != KEY_PUBLISH && key != KEY_INPUT &&
            key != KEY_EXPORT && key != KEY_RECORD && key != KEY_RECORD_WRITE)
            g_ptr_array_add(selected, setting);
    }
    return selected;
}

gboolean prepare_dependencies(const Check *check, const Tree *tree, Prepared *prepared,
                              GError **error)
{
    const Context *context = check->context;
    Setting net = {.key = KEY_NET, .value = (char *)"true", .origin = (char *)"flag --prepare-net"};
    g_autoptr(Settings) settings = select_settings(context);
    if (check->request->prepare_net)
        g_ptr_array_add(settings, &net);
    settings_view_section(settings, check->request->prepare_hosts, SECTION_TOP);
    g_autoptr(Policy) policy =
        policy_resolve(settings, context->checkout, context->directory, PURPOSE_CHECK, error);
    if (policy && policy_is_online(policy))
        check_add_caveat(check, "network", "for the install step (%s)",
                         policy_find_network_grant(policy));
    g_autoptr(Sources) seen = sources_new();
    g_autofree char *place = policy && select_files(check, tree, policy, seen, error)
                                 ? find_place(check, policy, seen->tree)
                                 : NULL;
    if (!place)
        return FALSE;

    prepared->result = layer_cache_open(context->store, place);
    gboolean cached = prepared->result != NULL;
    report_set(
        check->report, "prepare",
        json_pack("{so sb}", "command", json_text(check->request->prepare), "cached", cached));
    observer_tell(context->observer, NOTICE_STATUS,
                  cached ? "prepared earlier: %s" : "preparing: %s", check->request->prepare);
    if (!cached && !run_step(check, policy, seen, place, prepared, error))
        return FALSE;
    if (prepared->result)
        look_for_compilers(check, prepared->result, seen->tree);
    return TRUE;
}
