#include "policy/search_path.h"

#include <dirent.h>
#include <string.h>

#include "base/dir.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/environment.h"
#include "policy/presets.h"
#include "policy/rules.h"
#include "policy/toolchains.h"

#define ORIGIN "preset PATH"

/* Where the resolved host path shows inside, or NULL. */
static char *find_inside(const Policy *policy, const char *host)
{
    const Rule *here = rules_find(policy->rules, host);
    if (here && here->kind == RULE_HOST)
        return g_strdup(host);
    for (guint i = 0; i < policy->rules->len; i++) {
        const Rule *rule = policy->rules->pdata[i];
        if (rule->kind == RULE_HOST && !g_str_equal(rule->path, rule->source) &&
            path_below(host, rule->source))
            return path_rebase(host, rule->source, rule->path);
    }
    return NULL;
}

/* Being on PATH does not make a home, or a directory of checkouts, a toolchain. */
static gboolean may_grant(const Policy *policy, const char *dir)
{
    g_auto(GStrv) never = presets_list("path", "never");
    g_autofree char *home = resolve_to_path(g_get_home_dir());
    return !text_matches_any(dir, never) && !path_below(home, dir) &&
           !path_below(policy->checkout, dir) && !path_below(dir, policy->checkout);
}

static void grant(Policy *policy, const char *path)
{
    g_autoptr(Resolved) resolved = resolve_path(path);
    if (!resolved->failure && may_grant(policy, resolved->path))
        rules_grant(policy->rules, resolved, ACCESS_READ_ONLY, ORIGIN);
}

static void grant_with_prefix(Policy *policy, const char *dir)
{
    g_autofree char *prefix = path_parent(dir);
    grant(policy, dir);
    if (!g_str_equal(path_name(dir), "bin") || !may_grant(policy, prefix))
        return;

    g_auto(GStrv) signs = presets_list("path", "whole_if_present");
    for (char **sign = signs; *sign; sign++) {
        g_autofree char *path = path_join(prefix, *sign);
        if (g_file_test(path, G_FILE_TEST_EXISTS)) {
            grant(policy, prefix);
            return;
        }
    }
    g_autofree char *deeper = presets_text("path", "below_prefix");
    g_autofree char *wanted = path_join(prefix, deeper);
    g_autofree char *found = access(wanted, F_OK) == 0 ? resolve_to_path(wanted) : NULL;
    if (found && path_below(found, prefix))
        grant(policy, wanted);
    gboolean is_local = g_str_equal(path_name(prefix), ".local");
    g_auto(GStrv) globs = presets_list("path", is_local ? "beside_in_local" : "beside");
    g_auto(GStrv) names = dir_list_at(AT_FDCWD, prefix);
    for (char **name = names; name && *name; name++) {
        g_autofree char *path = path_join(prefix, *name);
        /* A link in that directory could lead anywhere. */
        g_autofree char *target = text_matches_any(*name, globs) ? resolve_to_path(path) : NULL;
        if (target && path_below(target, prefix))
            grant(policy, path);
    }
}

/* What the entry of the host's PATH becomes inside; NULL to leave it out. */
static char *translate(Policy *policy, const char *entry)
{
    if (!g_path_is_absolute(entry))
        return g_strdup(*entry ? entry : ".");
    g_auto(GStrv) never = presets_list("path", "never");
    if (text_matches_any(entry, never) && !path_below(entry, policy->checkout))
        return NULL;
    g_autoptr(Resolved) resolved = resolve_path(entry);
    if (path_below(resolved->path, policy->checkout))
        return path_rebase(resolved->path, policy->checkout, policy->workspace);
    if (resolved->failure || resolve_is_closed(entry))
        return NULL;

    g_autofree char *inside = find_inside(policy, resolved->path);
    if (inside && !g_str_equal(inside, resolved->path))
        return g_steal_pointer(&inside);
    if (!inside && !may_grant(policy, resolved->path))
        return NULL;
    if (!inside)
        grant_with_prefix(policy, resolved->path);
    rules_add_hops(policy->rules, resolved, ORIGIN);
    return strstr(entry, "/..") ? g_strdup(resolved->path) : g_canonicalize_filename(entry, "/");
}

static gboolean has_berth(const Policy *policy, const GPtrArray *dirs)
{
    for (guint i = 0; i < dirs->len; i++) {
        g_autofree char *path = path_join(dirs->pdata[i], "berth");
        g_autofree char *real =
            *path == '/' && access(path, X_OK) == 0 ? resolve_to_path(path) : NULL;
        if (real && !path_below(real, policy->checkout))
            return TRUE;
    }
    return FALSE;
}

void search_path_add_rules(Policy *policy)
{
    const char *host = g_getenv("PATH");
    g_auto(GStrv) entries = g_strsplit(host ? host : "/usr/local/bin:/usr/bin:/bin", ":", -1);
    g_autoptr(GPtrArray) dirs = strings_new();
    for (char **entry = entries; *entry; entry++) {
        g_autofree char *inside = translate(policy, *entry);
        /* A commit must not be able to supply the program that judges it. */
        if (inside &&
            !(policy->hermetic && (*inside != '/' || path_below(inside, policy->workspace))))
            strings_add_once(dirs, inside);
    }
    if (!policy->hermetic || dirs->len == 0)
        strings_add_once(dirs, policy->hermetic ? "/usr/bin" : POLICY_HOME "/.local/bin");
    if (!has_berth(policy, dirs))
        strings_add_once(dirs, POLICY_PROGRAMS);
    g_autofree char *path = strings_join(dirs, ":");
    environment_set(policy, "PATH", path, ORIGIN_DEFAULT);
}

/* The host directories behind PATH inside. Programs in the workspace are sources or outputs. */
static GPtrArray *list_host_dirs(const Policy *policy)
{
    GPtrArray *dirs = strings_new();
    g_auto(GStrv) entries = g_strsplit(environment_get(policy, "PATH"), ":", -1);
    for (char **entry = entries; *entry; entry++) {
        const Rule *rule = rules_find(policy->rules, *entry);
        if (!rule || (rule->kind != RULE_HOST && rule->kind != RULE_LINK))
            continue;
        g_autofree char *host = path_rebase(*entry, rule->path, rule->source);
        g_autofree char *resolved = resolve_to_path(host);
        strings_add_once(dirs, resolved);
    }
    return dirs;
}

static gboolean is_shown(const Policy *policy, const char *host)
{
    const Rule *rule = rules_find(policy->rules, host);
    return rule && rule->kind == RULE_HOST;
}

/* Returns the directory that the program at the end of the links lies in, if that is new inside. */
static char *grant_target(Policy *policy, const char *link)
{
    struct stat st;
    if (stat(link, &st) < 0 || !S_ISREG(st.st_mode) || access(link, X_OK) < 0)
        return NULL;
    g_autoptr(Resolved) resolved = resolve_path(link);
    gboolean was_shown = is_shown(policy, resolved->path);
    if (resolved->failure || (!was_shown && !may_grant(policy, resolved->path)))
        return NULL;
    rules_add_hops(policy->rules, resolved, ORIGIN);
    if (was_shown)
        return NULL;
    g_autofree char *dir = path_parent(resolved->path);
    g_autofree char *prefix = path_parent(dir);
    if (!g_str_equal(path_name(dir), "bin") || !may_grant(policy, prefix)) {
        grant(policy, resolved->path);
        return NULL;
    }
    grant_with_prefix(policy, dir);
    return g_steal_pointer(&dir);
}

/* ~/.local/bin/tool is often a link into a prefix that is not on PATH itself. That prefix may have
 * a link to its interpreter in turn, as a virtual environment does. */
static void grant_link(Policy *policy, const char *link)
{
    g_autofree char *dir = grant_target(policy, link);
    g_auto(GStrv) programs = dir ? presets_list("tools", "programs") : NULL;
    for (char **program = programs; program && *program; program++) {
        g_autofree char *path = path_join(dir, *program);
        g_free(grant_target(policy, path));
    }
}

char *search_path_show_program(Policy *policy, const char *program)
{
    g_autofree char *resolved = resolve_to_path(program);
    g_autofree char *inside = find_inside(policy, resolved);
    if (inside && !g_str_equal(inside, resolved))
        return g_steal_pointer(&inside);
    g_free(grant_target(policy, program));
    return is_shown(policy, resolved) ? g_strdup(program) : NULL;
}

/* A link to another name in its directory shows wherever that does. rustup's are of this kind. */
static gboolean leads_away(DIR *stream, const char *name)
{
    g_autofree char *text = file_read_link_at(dirfd(stream), name);
    return text && strchr(text, '/');
}

static void grant_links_in(Policy *policy, const char *dir)
{
    g_autoptr(GPtrArray) links = strings_new();
    DIR *stream = opendir(dir);
    for (const struct dirent *entry; stream && (entry = readdir(stream));)
        if ((entry->d_type == DT_LNK || entry->d_type == DT_UNKNOWN) &&
            leads_away(stream, entry->d_name))
            g_ptr_array_add(links, path_join(dir, entry->d_name));
    if (stream)
        closedir(stream);
    strings_sort(links);
    for (guint i = 0; i < links->len; i++)
        grant_link(policy, links->pdata[i]);
}

/* Makes berth itself visible, so that a script that calls berth works inside too. */
static void add_berth(Policy *policy)
{
    g_auto(GStrv) entries = g_strsplit(environment_get(policy, "PATH"), ":", -1);
    g_autofree char *own = g_strv_contains((const char **)entries, POLICY_PROGRAMS)
                               ? g_file_read_link("/proc/self/exe", NULL)
                               : NULL;
    if (!own || access(own, X_OK) < 0)
        return;
    if (!is_shown(policy, own))
        grant(policy, own);
    rules_add(policy->rules, is_shown(policy, own) ? RULE_LINK : RULE_HOST, ACCESS_READ_ONLY,
              POLICY_PROGRAMS "/berth", own, ORIGIN);
}

void search_path_add_linked(Policy *policy)
{
    g_autoptr(GPtrArray) dirs = list_host_dirs(policy);
    g_auto(GStrv) packaged = presets_list("path", "packaged");
    for (guint i = 0; i < dirs->len; i++)
        if (!text_matches_any(dirs->pdata[i], packaged) &&
            !path_below(dirs->pdata[i], policy->checkout))
            grant_links_in(policy, dirs->pdata[i]);
    add_berth(policy);
}

static void add_tool(GHashTable *tools, const char *name, const GPtrArray *dirs, GStrv launchers)
{
    for (guint i = 0; i < dirs->len; i++) {
        g_autofree char *path =
            g_path_is_absolute(name) ? g_strdup(name) : path_join(dirs->pdata[i], name);
        g_autofree char *resolved = access(path, X_OK) == 0 ? resolve_to_path(path) : NULL;
        if (resolved && !text_matches_any(resolved, launchers)) {
            g_hash_table_insert(tools, text_escape(name), g_steal_pointer(&resolved));
            return;
        }
    }
}

void search_path_add_program(const Policy *policy, const char *name, GHashTable *tools)
{
    g_autoptr(GPtrArray) dirs = list_host_dirs(policy);
    if (g_path_is_absolute(name) || !strchr(name, '/'))
        add_tool(tools, name, dirs, NULL);
}

void search_path_add_programs(const Policy *policy, const GPtrArray *names, GHashTable *tools)
{
    g_autoptr(GPtrArray) dirs = list_host_dirs(policy);
    g_auto(GStrv) launchers = presets_list("tools", "launchers");
    for (guint i = 0; i < names->len; i++)
        add_tool(tools, names->pdata[i], dirs, launchers);
}

GHashTable *search_path_find_tools(const Policy *policy)
{
    GHashTable *tools = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autoptr(GPtrArray) dirs = list_host_dirs(policy);
    g_auto(GStrv) launchers = presets_list("tools", "launchers");
    g_auto(GStrv) programs = presets_list("tools", "programs");
    for (char **program = programs; *program; program++)
        add_tool(tools, *program, dirs, launchers);

    g_auto(GStrv) variables = presets_list("tools", "variables");
    for (char **variable = variables; *variable; variable++) {
        const char *value = environment_get(policy, *variable);
        g_auto(GStrv) words = g_strsplit(value ? value : "", " ", -1);
        for (char **word = words; *word; word++)
            if (**word && **word != '-')
                add_tool(tools, *word, dirs, launchers);
    }
    toolchains_find_selected(policy, tools);
    return tools;
}
