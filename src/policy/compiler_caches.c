#include "policy/compiler_caches.h"

#include <string.h>

#include "base/path.h"
#include "base/text.h"
#include "policy/environment.h"
#include "policy/presets.h"
#include "policy/rules.h"
#include "policy/search_path.h"
#include "policy/tool_files.h"

#define ALL "compiler caches"
#define GROUP_PREFIX "compiler cache "
#define ORIGIN "preset compiler cache"

enum {
    SHARE_OF_STORE = 4, /* each cache may take max_size divided by this */
    KIB = 1024,
};

gboolean compiler_caches_include(const char *program)
{
    return presets_list_has(ALL, "programs", path_name(program));
}

static gboolean has_server(const char *program)
{
    g_autofree char *group = g_strconcat(GROUP_PREFIX, path_name(program), NULL);
    return presets_list_has(group, "has_server", "true");
}

/* The wrapper that cargo would take from a config file outside the checkout, or NULL. */
static char *find_cargo_wrapper(const Policy *policy)
{
    g_autoptr(GPtrArray) dirs = tool_files_list_dirs(policy);
    g_autofree char *home = tool_files_find_root("toolchain cargo");
    for (guint i = 0; i <= dirs->len; i++) {
        g_autofree char *file =
            i < dirs->len ? tool_files_find(".cargo/config|.cargo/config.toml", dirs->pdata[i])
                          : tool_files_find("config|config.toml", home);
        g_autoptr(json_t) config = file ? tool_files_read("toml", file, NULL) : NULL;
        const char *wrapper =
            json_string_value(json_object_get(json_object_get(config, "build"), "rustc-wrapper"));
        if (!wrapper)
            continue;
        if (path_below(file, policy->checkout))
            return NULL;
        g_autofree char *base = g_canonicalize_filename("../..", file);
        return strchr(wrapper, '/') ? g_canonicalize_filename(wrapper, base) : g_strdup(wrapper);
    }
    return NULL;
}

/* Passes a wrapper on if it is a cache that can run here, and adds its name to `named`. Any other
 * wrapper stays out. Without namespaces, a cache's server may be refused its sockets. */
static void pass_wrapper(Policy *policy, const char *name, const char *value, gboolean is_off,
                         GPtrArray *named)
{
    environment_unset(policy, name);
    if (is_off || !compiler_caches_include(value) ||
        (has_server(value) && !policy->backend->isolates))
        return;
    g_autofree char *host = g_find_program_in_path(value);
    g_autofree char *inside = !host                 ? NULL
                              : *value == '/'       ? search_path_show_program(policy, value)
                              : !strchr(value, '/') ? g_strdup(value)
                                                    : NULL;
    if (!inside)
        return;
    environment_set(policy, name, inside, ORIGIN);
    strings_add_once(named, path_name(value));
}

static void pass_wrappers(Policy *policy, gboolean is_off, GPtrArray *named)
{
    g_auto(GStrv) wrappers = presets_list(ALL, "wrappers");
    for (char **entry = environ; *entry; entry++) {
        const char *value = strchr(*entry, '=');
        g_autofree char *name = value ? g_strndup(*entry, (gsize)(value - *entry)) : NULL;
        if (name && text_matches_any(name, wrappers))
            pass_wrapper(policy, name, value + 1, is_off, named);
    }
    if (is_off || g_getenv("RUSTC_WRAPPER") || g_getenv("CARGO_BUILD_RUSTC_WRAPPER") ||
        !tool_files_in_checkout(policy, "registry cargo"))
        return;
    g_autofree char *configured = find_cargo_wrapper(policy);
    if (configured)
        pass_wrapper(policy, "RUSTC_WRAPPER", configured, FALSE, named);
}

/* Adds to `named` the caches that start a compiler's variable, as in CC="ccache gcc". */
static void find_in_compiler_variables(Policy *policy, GPtrArray *named)
{
    g_auto(GStrv) variables = presets_list("tools", "variables");
    for (char **name = variables; *name; name++) {
        const char *value = environment_get(policy, *name);
        g_autofree char *first = value ? g_strndup(value, strcspn(value, " ")) : NULL;
        if (!first || !compiler_caches_include(first))
            continue;
        strings_add_once(named, path_name(first));
        g_autofree char *inside = *first == '/' ? search_path_show_program(policy, first) : NULL;
        g_autofree char *moved = inside ? g_strconcat(inside, value + strlen(first), NULL) : NULL;
        if (moved)
            environment_set(policy, *name, moved, ORIGIN);
    }
}

/* Adds to `named` the caches that start a value of the user's, as in --env CC="ccache gcc". */
static void find_in_settings(const Settings *settings, GPtrArray *named)
{
    const Setting *setting;
    for (guint i = 0; (setting = settings_next(settings, KEY_ENV, &i));) {
        const char *value = strchr(setting->value, '=');
        g_autofree char *first = value ? g_strndup(value + 1, strcspn(value + 1, " ")) : NULL;
        if (first && compiler_caches_include(first))
            strings_add_once(named, path_name(first));
    }
}

/* Whether a compiler on PATH or in a variable is a link to the cache. */
static gboolean replaces_compiler(const char *cache)
{
    g_auto(GStrv) compilers = presets_list(ALL, "compilers");
    for (char **compiler = compilers; *compiler; compiler++) {
        const char *chosen = **compiler == '$' ? g_getenv(*compiler + 1) : *compiler;
        g_autofree char *found = chosen ? g_find_program_in_path(chosen) : NULL;
        g_autofree char *target = found ? g_file_read_link(found, NULL) : NULL;
        if (target && g_str_equal(path_name(target), cache))
            return TRUE;
    }
    return FALSE;
}

/* A build file may call for a cache that is merely installed. A makefile is taken to do so only if
 * the user has used that cache before. */
static gboolean may_be_used(const Policy *policy, const char *cache, const char *group)
{
    if (tool_files_in_checkout(policy, group) || replaces_compiler(cache))
        return TRUE;
    g_autofree char *root = tool_files_find_root(group);
    return root && tool_files_in_checkout(policy, ALL);
}

/* In a value, $SIZE stands for `size` in KiB, and a bar for a semicolon. */
static void set_variables(Policy *policy, const char *group, const char *key, gint64 size)
{
    g_autofree char *kibibytes = g_strdup_printf("%" G_GINT64_FORMAT, MAX(size / KIB, 1));
    g_auto(GStrv) assignments = presets_list(group, key);
    for (char **assignment = assignments; *assignment; assignment++) {
        g_auto(GStrv) pair = g_strsplit(*assignment, "=", 2);
        g_autoptr(GString) value = g_string_new(pair[1]);
        g_string_replace(value, "$SIZE", kibibytes, 0);
        environment_set(policy, pair[0], g_strdelimit(value->str, "|", ';'), ORIGIN);
    }
}

/* Whether the host's ccache has a base_dir, with which its direct mode hits across checkouts. */
static gboolean host_shares_direct_hits(const char *group)
{
    if (g_getenv("CCACHE_NODIRECT"))
        return FALSE;
    g_autofree char *places = presets_text(group, "config");
    g_autofree char *file = tool_files_find(places, NULL);
    g_autoptr(json_t) config = file ? tool_files_read("env", file, NULL) : NULL;
    const char *base = g_getenv("CCACHE_BASEDIR");
    return *(base ? base : json_get_string(config, "base_dir")) &&
           !g_str_equal(json_get_string(config, "direct_mode"), "false");
}

/* ccache's direct mode misses a new header that hides another. All checkouts have one path inside,
 * so that mode would give one the object file of another where it would not on the host. */
static void choose_mode(Policy *policy, const char *group)
{
    if (!presets_list_has(group, "set", "CCACHE_NODIRECT=1") || !host_shares_direct_hits(group))
        return;
    environment_unset(policy, "CCACHE_NODIRECT");
    set_variables(policy, group, "direct_set", 0);
}

static void add_volume(Policy *policy, const Setting *setting)
{
    gboolean is_shared = setting && g_str_equal(setting->value, "shared");
    rules_add(policy->rules, is_shared ? RULE_SHARED_COMPILER_CACHE : RULE_COMPILER_CACHE,
              ACCESS_READ_WRITE, COMPILER_CACHE_PATH, NULL, setting ? setting->origin : ORIGIN);
}

void compiler_caches_add_rules(Policy *policy, const Settings *settings)
{
    const char *choice = settings_text(settings, KEY_COMPILER_CACHE);
    gboolean is_off = policy->hermetic || g_str_equal(choice, "none");
    g_autoptr(GPtrArray) named = strings_new();
    pass_wrappers(policy, is_off, named);
    find_in_compiler_variables(policy, named);
    find_in_settings(settings, named);

    gboolean needs_volume = FALSE;
    g_auto(GStrv) caches = presets_list(ALL, "programs");
    for (char **cache = caches; *cache; cache++) {
        gboolean is_named = strings_contain(named, *cache);
        g_autofree char *installed = is_named ? NULL : g_find_program_in_path(*cache);
        if (!is_named && !installed)
            continue;
        g_autofree char *group = g_strconcat(GROUP_PREFIX, *cache, NULL);
        set_variables(policy, group, "set", 0);
        if (!policy->backend->fixes_paths)
            set_variables(policy, group, "landlock_set", 0);
        policy->has_cache_server |= has_server(*cache);
        if (is_off) {
            set_variables(policy, group, "off_set", 0);
            continue;
        }
        if (settings_boolean(settings, KEY_COLD))
            set_variables(policy, group, "cold_set", 0);
        if (!is_named && g_str_equal(choice, "auto") && !may_be_used(policy, *cache, group))
            continue;
        set_variables(policy, group, "volume_set",
                      settings_number(settings, KEY_MAX_SIZE) / SHARE_OF_STORE);
        choose_mode(policy, group);
        needs_volume = TRUE;
    }
    if (needs_volume)
        add_volume(policy, settings_last(settings, KEY_COMPILER_CACHE));
}

Rule *compiler_caches_find_rule(const GPtrArray *rules)
{
    for (guint i = 0; i < rules->len; i++)
        if (rule_is_compiler_cache(rules->pdata[i]))
            return rules->pdata[i];
    return NULL;
}

/* An object file holds what it was compiled from, and other checkouts can read the volume. */
void compiler_caches_restrict(Policy *policy, const Settings *settings)
{
    Rule *rule = compiler_caches_find_rule(policy->rules);
    if (rule && (!settings_boolean(settings, KEY_SHARE) || policy->scope->inputs->len > 0 ||
                 (policy->has_record && policy->clearance.label > LABEL_PUBLIC)))
        rule->access = ACCESS_READ_ONLY;
}

GStrv compiler_caches_set_read_only(GStrv environment)
{
    g_auto(GStrv) caches = presets_list(ALL, "programs");
    for (char **cache = caches; *cache; cache++) {
        g_autofree char *group = g_strconcat(GROUP_PREFIX, *cache, NULL);
        g_auto(GStrv) assignments = presets_list(group, "read_only_set");
        for (char **assignment = assignments; *assignment; assignment++) {
            g_auto(GStrv) pair = g_strsplit(*assignment, "=", 2);
            environment = g_environ_setenv(environment, pair[0], pair[1], TRUE);
        }
    }
    return environment;
}
