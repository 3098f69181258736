#include "policy/toolchains.h"

#include <stdint.h>
#include <string.h>

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/environment.h"
#include "policy/presets.h"
#include "policy/rules.h"
#include "policy/tool_files.h"
#include "policy/versions.h"

#define GROUP_PREFIX "toolchain "

typedef struct {
    const char *group;
    const char *name;
    char *origin;
    char *root; /* the toolchain's directory, as the environment spells it; or NULL */
    char *at;   /* its path inside, if that differs */
} Toolchain;

static void toolchain_clear(Toolchain *toolchain)
{
    g_free(toolchain->origin);
    g_free(toolchain->root);
    g_free(toolchain->at);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Toolchain, toolchain_clear)

/* The directories of the host's PATH, and the programs that were looked for in them. */
typedef struct {
    GPtrArray *dirs;
    GHashTable *programs; /* name -> path, or NULL */
} HostPath;

static void host_path_clear(HostPath *host)
{
    g_ptr_array_unref(host->dirs);
    g_hash_table_unref(host->programs);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(HostPath, host_path_clear)

/* Most programs are in none of the directories, so each directory that is missing or repeated is
 * left out. */
static HostPath host_path_open(void)
{
    HostPath host = {strings_new(), g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
    const char *path = g_getenv("PATH");
    g_auto(GStrv) entries = g_strsplit(path ? path : "/usr/local/bin:/usr/bin:/bin", ":", -1);
    g_autoptr(GHashTable) seen = string_set_new();
    for (char **entry = entries; *entry; entry++) {
        const char *dir = **entry ? *entry : ".";
        struct stat st;
        if (stat(dir, &st) == 0 &&
            g_hash_table_add(
                seen, g_strdup_printf("%ju %ju", (uintmax_t)st.st_dev, (uintmax_t)st.st_ino)))
            g_ptr_array_add(host.dirs, g_strdup(dir));
    }
    return host;
}

static const char *host_path_find(HostPath *host, const char *program)
{
    char *found = NULL;
    if (g_hash_table_lookup_extended(host->programs, program, NULL, (void **)&found))
        return found;
    for (guint i = 0; !found && i < host->dirs->len; i++) {
        found = g_strconcat(host->dirs->pdata[i], "/", program, NULL);
        if (access(found, X_OK) < 0)
            g_clear_pointer(&found, g_free);
    }
    g_hash_table_insert(host->programs, g_strdup(program), found);
    return found;
}

/* Whether the group's `unless_beside` glob matches something, seen from the program's prefix. */
static gboolean is_other_version(const char *group, const char *program)
{
    g_autofree char *glob = presets_text(group, "unless_beside");
    if (!glob)
        return FALSE;
    g_autofree char *absolute = g_canonicalize_filename(program, NULL);
    g_autofree char *resolved = resolve_to_path(absolute);
    g_autofree char *prefix = g_canonicalize_filename("../..", resolved);
    g_autoptr(GPtrArray) matches = strings_new();
    glob_expand(prefix, glob, matches);
    return matches->len > 0;
}

static gboolean applies(const Toolchain *toolchain, const Policy *policy, HostPath *host)
{
    const char *group = toolchain->group;
    if (!toolchain->root && presets_list_has(group, "needs_root", "true"))
        return FALSE;
    g_auto(GStrv) programs = presets_list(group, "programs");
    g_autofree char *files = presets_text(group, "checkout_files");
    if (!*programs && !files)
        return toolchain->root != NULL;
    for (char **program = programs; *program; program++)
        if (host_path_find(host, *program))
            return !is_other_version(group, host_path_find(host, *program));
    return tool_files_in_checkout(policy, group);
}

static void toolchain_open(Toolchain *toolchain, const char *group)
{
    const char *name = group + strlen(GROUP_PREFIX);
    *toolchain = (Toolchain){.group = group,
                             .name = name,
                             .origin = g_strconcat("preset ", name, NULL),
                             .root = tool_files_find_root(group),
                             .at = presets_text(group, "at")};
}

static char *substitute(const char *text, const char *name, const char *value)
{
    GString *result = g_string_new(text);
    g_string_replace(result, name, value, 0);
    return g_string_free(result, FALSE);
}

static void set_variables(Policy *policy, const Toolchain *toolchain, const char *key)
{
    const char *root = toolchain->at ? toolchain->at : toolchain->root;
    g_auto(GStrv) assignments = presets_list(toolchain->group, key);
    for (char **assignment = assignments; *assignment; assignment++) {
        g_auto(GStrv) pair = g_strsplit(*assignment, "=", 2);
        g_autofree char *value = substitute(pair[1], "$ROOT", root ? root : "");
        environment_set(policy, pair[0], value, toolchain->origin);
    }
}

/* For a tool that looks only in the home: a file there holds the path of the host's directory.
 * Only a mount shows in a listing of the home, so without namespaces a variable has to do. */
static void add_signpost(Policy *policy, const Toolchain *toolchain, const char *host)
{
    g_autofree char *signpost = presets_text(toolchain->group, "signpost");
    if (!signpost)
        return;
    g_auto(GStrv) pair = g_strsplit(signpost, "=", 2);
    g_autofree char *dir = path_rebase(host, toolchain->root, pair[0]);
    g_autofree char *file = path_join(dir, pair[1]);
    if (policy->backend->isolates)
        rules_add(policy->rules, RULE_FILE, ACCESS_READ_ONLY, file, host, toolchain->origin)->seed =
            resolve_to_path(host);
    else
        set_variables(policy, toolchain, "signpost_set");
}

static void add_read_only(Policy *policy, const Toolchain *toolchain)
{
    g_autoptr(GPtrArray) paths = strings_new();
    g_auto(GStrv) globs = presets_list(toolchain->group, "read_only");
    for (char **glob = globs; toolchain->root && *glob; glob++) {
        if (glob_has_wildcard(*glob))
            glob_expand(toolchain->root, *glob, paths);
        else
            g_ptr_array_add(paths, path_join(toolchain->root, *glob));
    }
    for (guint i = 0; i < paths->len; i++) {
        g_autoptr(Resolved) resolved = resolve_path(paths->pdata[i]);
        g_autofree char *inside =
            toolchain->at ? path_rebase(paths->pdata[i], toolchain->root, toolchain->at) : NULL;
        if (resolved->failure || path_below(resolved->path, policy->checkout))
            continue;
        if (inside)
            rules_add(policy->rules, RULE_HOST, ACCESS_READ_ONLY, inside, resolved->path,
                      toolchain->origin);
        else
            rules_grant(policy->rules, resolved, ACCESS_READ_ONLY, toolchain->origin);
        add_signpost(policy, toolchain, paths->pdata[i]);
    }
}

static void add_downloads(Policy *policy, const Toolchain *toolchain)
{
    g_auto(GStrv) scratch = presets_list(toolchain->group, "scratch");
    for (char **path = scratch; *path; path++)
        rules_add(policy->rules, RULE_SCRATCH, ACCESS_READ_WRITE, *path, NULL, toolchain->origin);

    g_auto(GStrv) items = presets_list(toolchain->group, "downloads");
    for (char **item = items; *item; item++) {
        g_auto(GStrv) pair = g_strsplit(*item, "=", 2);
        Rule *rule = rules_add(policy->rules, RULE_DOWNLOADS, ACCESS_READ_WRITE, pair[0],
                               toolchain->name, toolchain->origin);
        g_autofree char *seed =
            pair[1] && toolchain->root ? path_join(toolchain->root, pair[1]) : NULL;
        if (seed && g_file_test(seed, G_FILE_TEST_IS_DIR))
            rule->seed = resolve_to_path(seed);
        rule->own_layer = rule->seed || presets_list_has(toolchain->group, "own_layer", "true");
        rule->unshared = presets_list_has(toolchain->group, "unshared", "true");
    }
}

static void add_files(Policy *policy, const Toolchain *toolchain)
{
    g_auto(GStrv) files = presets_list(toolchain->group, "files");
    for (char **item = files; *item; item++) {
        g_auto(GStrv) pair = g_strsplit(*item, "=", 2);
        rules_add(policy->rules, RULE_FILE, ACCESS_READ_ONLY, pair[0], pair[1], toolchain->origin);
    }
    /* Landlock cannot put a file in the home, and a check takes none of the user's habits. */
    g_auto(GStrv) copied = presets_list(toolchain->group, "copied");
    for (char **item = copied; *item && policy->backend->fixes_paths && !policy->hermetic; item++) {
        g_auto(GStrv) pair = g_strsplit(*item, "=", 2);
        g_autofree char *host = tool_files_find(pair[1], toolchain->root);
        g_autofree char *text = host ? tool_files_read_text(host, NULL) : NULL;
        if (text)
            rules_add(policy->rules, RULE_FILE, ACCESS_READ_ONLY, pair[0], text, toolchain->origin)
                ->seed = resolve_to_path(host);
    }
}

/* A project may put cargo's intermediates in CARGO_HOME, which ends with the run. */
static void keep_cargo_build_dir(Policy *policy, const Toolchain *toolchain)
{
    g_autoptr(GPtrArray) dirs = tool_files_list_dirs(policy);
    g_autofree char *chosen = g_strdup(g_getenv("CARGO_BUILD_BUILD_DIR"));
    for (guint i = 0; !chosen && i < dirs->len && path_below(dirs->pdata[i], policy->checkout);
         i++) {
        g_autofree char *file = tool_files_find(".cargo/config|.cargo/config.toml", dirs->pdata[i]);
        g_autoptr(json_t) config = file ? tool_files_read("toml", file, NULL) : NULL;
        chosen = g_strdup(
            json_string_value(json_object_get(json_object_get(config, "build"), "build-dir")));
    }
    g_autofree char *kept =
        chosen ? path_rebase(chosen, "{cargo-cache-home}", POLICY_CACHE "/cargo") : NULL;
    if (kept)
        environment_set(policy, "CARGO_BUILD_BUILD_DIR", kept, toolchain->origin);
}

static void add_variables(Policy *policy, const Toolchain *toolchain)
{
    set_variables(policy, toolchain, "set");
    if (policy->hermetic)
        set_variables(policy, toolchain, "check_set");
    else if (g_str_equal(toolchain->name, "cargo"))
        keep_cargo_build_dir(policy, toolchain);
    versions_add_rules(policy, toolchain->group, toolchain->root, toolchain->origin);
}

/* Landlock cannot put a volume in another, so a tool that downloads into the home is left alone. */
static gboolean is_expressible(const Policy *policy, const char *group)
{
    g_autofree char *downloads = presets_text(group, "downloads");
    return policy->backend->fixes_paths || !downloads || !strstr(downloads, POLICY_HOME "/");
}

void toolchains_add_rules(Policy *policy)
{
    g_auto(HostPath) host = host_path_open();
    g_auto(GStrv) groups = presets_groups();
    for (char **group = groups; *group; group++) {
        if (!g_str_has_prefix(*group, GROUP_PREFIX))
            continue;
        g_auto(Toolchain) toolchain = {0};
        toolchain_open(&toolchain, *group);
        if (!applies(&toolchain, policy, &host) || !is_expressible(policy, *group))
            continue;
        add_read_only(policy, &toolchain);
        add_downloads(policy, &toolchain);
        add_files(policy, &toolchain);
        add_variables(policy, &toolchain);
    }
}

gboolean toolchains_keep_downloads_in(const char *group)
{
    g_autofree char *name = g_strconcat(GROUP_PREFIX, group, NULL);
    g_autofree char *downloads = presets_text(name, "downloads");
    return downloads != NULL;
}

GStrv toolchains_list_known_by_path(const char *group)
{
    g_autofree char *name = g_strconcat(GROUP_PREFIX, group, NULL);
    return presets_list(name, "known_by_path");
}

void toolchains_find_selected(const Policy *policy, GHashTable *tools)
{
    g_auto(GStrv) groups = presets_groups();
    for (char **group = groups; *group; group++) {
        g_autofree char *manager = presets_text(*group, "manager");
        g_autofree char *root = manager ? tool_files_find_root(*group) : NULL;
        if (root)
            versions_find_selected(policy, *group, root, tools);
    }
}
