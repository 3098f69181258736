#include "policy/registries.h"

#include <fnmatch.h>
#include <string.h>
#include <unistd.h>

#include "base/path.h"
#include "base/text.h"
#include "policy/address.h"
#include "policy/connections.h"
#include "policy/environment.h"
#include "policy/network.h"
#include "policy/presets.h"
#include "policy/resolve.h"
#include "policy/rules.h"
#include "policy/tool_files.h"

#define GROUP_PREFIX "registry "
#define NO_PLACE "landlock has no place for them; use --backend shim"
#define GRANT_IT "grant it with --ro, which shows the passwords in it too"

/* Where settings come from, and which of them are carried. */
typedef struct {
    Policy *policy;
    const char *group;
    const char *source; /* a file, or the name of a variable */
    json_t *all;        /* the file's settings */
    GStrv keys;         /* globs of paths, whose parts a space separates */
} Filter;

static char *strip(const Filter *filter, const char *value)
{
    gboolean damaged = FALSE;
    char *stripped = address_strip_secrets(value, filter->all, &damaged);
    if (!damaged || !policy_is_online(filter->policy))
        return stripped;
    g_autofree char *variables = presets_text(filter->group, "variables");
    policy_warn(filter->policy, "an address in %s seems to hold a token, which was left out; %s",
                filter->source, variables ? "give the whole address with --env" : GRANT_IT);
    return stripped;
}

/* Under --allow-host, berth goes through the proxy itself, and a tool could not reach it. */
static gboolean is_idle_proxy(const Policy *policy, const char *name)
{
    if (policy->hosts->len == 0)
        return FALSE;
    g_auto(GStrv) globs = presets_list("environment", "proxy_settings");
    g_autofree char *lower = g_ascii_strdown(name, -1);
    return text_matches_any(lower, globs);
}

/* The run has neither the user's home nor the variable in "${NAME}/x" or Maven's "${env.NAME}/x".
 * Only a variable that holds an address is filled in, since any other may be a token. */
static char *expand(const char *value)
{
    if (g_str_has_prefix(value, "~/"))
        return g_strconcat(g_get_home_dir(), value + 1, NULL);
    const char *end = g_str_has_prefix(value, "${") ? strchr(value, '}') : NULL;
    if (!end)
        return g_strdup(value);
    const char *start = value + strlen(g_str_has_prefix(value, "${env.") ? "${env." : "${");
    g_autofree char *name = g_strndup(start, strcspn(start, ":-?}"));
    const char *address = g_getenv(name);
    return address && strstr(address, "://") ? g_strconcat(address, end + 1, NULL)
                                             : g_strdup(value);
}

static gboolean is_path(const Filter *filter, const char *key)
{
    g_auto(GStrv) globs = presets_list(filter->group, "paths");
    return text_matches_any(key, globs);
}

/* The part of `value` that the keys name, or NULL. The items of an array have the array's path. */
static json_t *filter_value(const Filter *filter, json_t *value, const char *path)
{
    if (json_is_object(value) || json_is_array(value)) {
        g_autoptr(json_t) kept = json_is_array(value) ? json_array() : json_object();
        for (gsize i = 0; i < json_array_size(value); i++)
            json_array_append_new(kept, filter_value(filter, json_array_get(value, i), path));
        for (void *at = json_object_iter(value); at; at = json_object_iter_next(value, at)) {
            const char *key = json_object_iter_key(at);
            g_autofree char *inner = g_strconcat(path, *path ? " " : "", key, NULL);
            json_object_set_new(kept, key, filter_value(filter, json_object_iter_value(at), inner));
        }
        return json_array_size(kept) + json_object_size(kept) > 0 ? g_steal_pointer(&kept) : NULL;
    }
    if (!text_matches_any(path, filter->keys) || is_idle_proxy(filter->policy, path))
        return NULL;
    if (!json_is_string(value))
        return json_incref(value);
    /* cargo reads a relative path from the directory that holds ".cargo". */
    g_autofree char *base = g_canonicalize_filename("../..", filter->source);
    g_autofree char *expanded = is_path(filter, path)
                                    ? g_canonicalize_filename(json_string_value(value), base)
                                    : expand(json_string_value(value));
    g_autofree char *stripped = strip(filter, expanded);
    if (*stripped == '/' && connections_is_certificate_setting(path))
        strings_add_once(filter->policy->certificates, stripped);
    return json_string(stripped);
}

/* The host's files that a run would not see, in the order in which each overrides the last. */
static GPtrArray *list_files(const Policy *policy, const char *group)
{
    GPtrArray *files = strings_new();
    g_autofree char *root = tool_files_find_root(group);
    g_auto(GStrv) places = presets_list(group, "files");
    for (char **place = places; *place; place++) {
        char *file = tool_files_find(*place, root);
        if (file)
            g_ptr_array_add(files, file);
    }
    g_autofree char *above = presets_text(group, "above");
    g_autoptr(GPtrArray) dirs =
        above && tool_files_in_checkout(policy, group) ? tool_files_list_dirs(policy) : NULL;
    for (guint i = dirs ? dirs->len : 0;
         i-- > 0 && !path_below(dirs->pdata[i], policy->checkout);) {
        char *file = tool_files_find(above, dirs->pdata[i]);
        if (file)
            g_ptr_array_add(files, file);
    }
    return files;
}

static void warn_of_loss(Policy *policy, const char *file, const char *reason)
{
    if (policy_is_online(policy))
        policy_warn(policy, "the registries in '%s' do not apply, so public ones may be used: %s",
                    file, reason);
}

/* The file that one of these settings leads to, as npm's "prefix" does; or NULL. */
static char *find_named_file(const char *group, json_t *settings)
{
    g_auto(GStrv) items = presets_list(group, "named_files");
    for (char **item = items; *item; item++) {
        g_auto(GStrv) pair = g_strsplit(*item, "=", 2);
        const char *value = json_get_string(settings, pair[0]);
        if (!*value)
            continue;
        g_autoptr(GString) place = g_string_new(value);
        g_string_replace(g_string_append(place, pair[1]), "${HOME}", "~", 1);
        return tool_files_find(place->str, NULL);
    }
    return NULL;
}

/* What is carried of a host's file, or NULL. */
static json_t *read_file(Policy *policy, const char *group, const char *format, const char *file)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) all = tool_files_read(format, file, &error);
    if (!all) {
        warn_of_loss(policy, file, error->message);
        return NULL;
    }
    g_autofree char *named = find_named_file(group, all);
    g_autoptr(json_t) weaker = named ? tool_files_read(format, named, NULL) : NULL;
    json_object_update_missing(all, weaker);
    g_auto(GStrv) keys = presets_list(group, "keys");
    Filter filter = {.policy = policy, .group = group, .source = file, .all = all, .keys = keys};
    return filter_value(&filter, all, "");
}

/* Landlock cannot put a file in the home, so there a variable has to lead the tool to it. */
static void place_file(Policy *policy, const char *group, const char *text, const char *host)
{
    g_autofree char *origin = g_strconcat("preset ", group, NULL);
    g_autofree char *inside = presets_text(group, "inside");
    if (!policy->backend->fixes_paths && path_below(inside, POLICY_HOME)) {
        g_autofree char *assignment = presets_text(group, "landlock_set");
        if (!assignment) {
            if (tool_files_in_checkout(policy, group))
                warn_of_loss(policy, host, NO_PLACE);
            return;
        }
        g_auto(GStrv) pair = g_strsplit(assignment, "=", 2);
        g_autofree char *in_home = inside;
        inside = path_rebase(in_home, POLICY_HOME, POLICY_SETTINGS);
        environment_set(policy, pair[0], pair[1], origin);
    }
    rules_add(policy->rules, RULE_FILE, ACCESS_READ_ONLY, inside, text, origin)->seed =
        resolve_to_path(host);
}

/* A variable that the user has set overrides the file. */
static void set_variables(Policy *policy, const char *group, json_t *settings, const char *origin)
{
    g_autofree char *signs = presets_text(group, "checkout_files");
    if (signs && !tool_files_in_checkout(policy, group))
        return;
    for (void *at = json_object_iter(settings); at; at = json_object_iter_next(settings, at)) {
        const char *name = json_object_iter_key(at), *own = g_getenv(name);
        if (!own || !*own)
            environment_set(policy, name, json_string_value(json_object_iter_value(at)), origin);
    }
}

static void add_files(Policy *policy, const char *group, const char *format, const char *origin)
{
    g_autoptr(GPtrArray) files = list_files(policy, group);
    g_autoptr(json_t) settings = NULL;
    const char *last = NULL;
    for (guint i = 0; i < files->len; i++) {
        g_autoptr(json_t) kept = read_file(policy, group, format, files->pdata[i]);
        if (kept && !settings)
            settings = json_object();
        if (kept && json_object_update_recursive(settings, kept) == 0)
            last = files->pdata[i];
    }
    if (last && g_str_equal(format, "env")) {
        set_variables(policy, group, settings, origin);
    } else if (last) {
        g_autofree char *text = tool_files_format(format, settings);
        place_file(policy, group, text, last);
    }
}

/* npm reads its variables in any letter case. An empty variable leaves a file's setting alone. */
static void add_variables(Policy *policy, const char *group, const char *origin)
{
    g_auto(GStrv) globs = presets_list(group, "variables");
    for (char **entry = environ; *globs && *entry; entry++) {
        const char *value = strchr(*entry, '=');
        for (char **glob = globs; value && value[1] && *glob; glob++) {
            if (g_ascii_toupper(**entry) != **glob)
                continue;
            g_autofree char *name = g_strndup(*entry, (gsize)(value - *entry));
            if (fnmatch(*glob, name, FNM_CASEFOLD) != 0 || is_idle_proxy(policy, name))
                continue;
            Filter filter = {.policy = policy, .group = group, .source = name};
            g_autofree char *stripped = strip(&filter, value + 1);
            environment_set(policy, name, stripped, origin);
        }
    }
}

/* A tool merges the settings in its prefix with the user's by its own rules, and an option may
 * replace either. So the copy goes where the original lies, which needs namespaces. */
static void add_prefix_file(Policy *policy, const char *group, const char *file)
{
    const Rule *above = rules_find(policy->rules, file);
    if ((above && above->kind != RULE_SCRATCH) || !g_file_test(file, G_FILE_TEST_IS_REGULAR))
        return;
    g_autoptr(GPtrArray) carried = list_files(policy, group);
    if (strings_contain(carried, file))
        return;
    g_autofree char *format = presets_text(group, "format");
    g_autoptr(json_t) kept = read_file(policy, group, format, file);
    if (kept && policy->backend->isolates) {
        g_autofree char *origin = g_strconcat("preset ", group, NULL);
        g_autofree char *text = tool_files_format(format, kept);
        rules_add(policy->rules, RULE_FILE, ACCESS_READ_ONLY, file, text, origin)->seed =
            resolve_to_path(file);
    } else if (kept && tool_files_in_checkout(policy, group)) {
        warn_of_loss(policy, file, GRANT_IT);
    }
}

/* A tool's prefix is known by a directory in it that PATH has brought. */
static void add_prefix_files(Policy *policy)
{
    g_auto(GStrv) names = presets_list("registries", "with_prefix");
    for (char **name = names; *name; name++) {
        g_autofree char *group = g_strconcat(GROUP_PREFIX, *name, NULL);
        g_autofree char *sign = presets_text(group, "prefix_sign");
        for (guint i = 0; i < policy->rules->len; i++) {
            const Rule *rule = policy->rules->pdata[i];
            if (rule->kind != RULE_HOST || rule->is_second || !g_str_has_suffix(rule->path, sign))
                continue;
            g_autofree char *prefix = g_strndup(rule->path, strlen(rule->path) - strlen(sign));
            g_autofree char *below = presets_text(group, "prefix_file");
            g_autofree char *file = g_strconcat(prefix, below, NULL);
            add_prefix_file(policy, group, file);
        }
    }
}

/* Warns of settings files that are programs. */
static void mention_unread(Policy *policy, const char *group)
{
    if (!tool_files_in_checkout(policy, group))
        return;
    g_autoptr(GPtrArray) files = list_files(policy, group);
    g_auto(GStrv) signs = presets_list(group, "signs");
    g_autofree char *root = tool_files_find_root(group);
    g_autofree char *scripts = presets_text(group, "scripts");
    if (root && scripts)
        glob_expand(root, scripts, files);
    for (guint i = 0; i < files->len; i++) {
        g_autofree char *text = tool_files_read_text(files->pdata[i], NULL);
        g_autofree char *inside = path_rebase(files->pdata[i], g_get_home_dir(), POLICY_HOME);
        const Rule *rule = inside ? rules_find(policy->rules, inside) : NULL;
        if (!(rule && rule_shows_host(rule)) && (!text || text_matches_any(text, signs)))
            warn_of_loss(policy, files->pdata[i],
                         policy->backend->fixes_paths ? GRANT_IT : NO_PLACE);
    }
}

void registries_add_rules(Policy *policy)
{
    g_auto(GStrv) groups = presets_groups();
    for (char **group = groups; *group; group++) {
        if (!g_str_has_prefix(*group, GROUP_PREFIX))
            continue;
        g_autofree char *format = presets_text(*group, "format");
        g_autofree char *origin = g_strconcat("preset ", *group, NULL);
        if (format)
            add_files(policy, *group, format, origin);
        add_variables(policy, *group, origin);
    }
}

void registries_complete(Policy *policy)
{
    add_prefix_files(policy);
    g_auto(GStrv) groups = policy_is_online(policy) ? presets_groups() : NULL;
    for (char **group = groups; group && *group; group++) {
        g_autofree char *signs = presets_text(*group, "signs");
        if (signs)
            mention_unread(policy, *group);
    }
}

char *registries_find_blank(const char *path)
{
    g_auto(GStrv) items = presets_list("registries", "blank");
    for (char **item = items; *item; item++) {
        g_auto(GStrv) pair = g_strsplit(*item, "=", 2);
        if (g_str_equal(path, pair[0]))
            return g_strdup(pair[1]);
    }
    return NULL;
}

void registries_clear_file(Rule *rule)
{
    g_autofree char *blank = registries_find_blank(rule->path);
    text_replace(&rule->source, blank ? blank : "");
}
