#include "share/programs.h"

#include <string.h>

#include "base/path.h"
#include "base/text.h"
#include "policy/compiler_caches.h"
#include "policy/environment.h"
#include "policy/presets.h"
#include "policy/rules.h"
#include "policy/search_path.h"
#include "policy/toolchains.h"
#include "share/spelling.h"
#include "tree/tree_file.h"

/* Digests are remembered in a tree file whose paths lack the leading slash. */
json_t *programs_hash(const Store *store, GHashTable *paths)
{
    g_autofree char *cache = path_join(store->path, "tools");
    g_autoptr(Tree) known = tree_load(cache);
    if (!known)
        known = tree_new();
    g_autoptr(Tree) updated = NULL;
    json_t *hashes = json_object();
    gint64 now = time_now(CLOCK_REALTIME);

    GHashTableIter iter;
    g_hash_table_iter_init(&iter, paths);
    for (char *name, *path; g_hash_table_iter_next(&iter, (void **)&name, (void **)&path);) {
        const Entry *old = tree_find(known, path + 1);
        Entry entry = {0};
        if (!entry_read_at(&entry, AT_FDCWD, path, old))
            continue;
        g_autofree char *id = hash_to_hex(entry.hash);
        json_object_set_new(hashes, name, json_string(id));
        if ((old && file_stat_equal(&old->stat, &entry.stat)) ||
            file_stat_is_young(&entry.stat, now))
            continue;
        if (!updated)
            updated = tree_copy(known);
        Entry *added = tree_add(updated, path + 1, entry.kind);
        added->hash = entry.hash;
        added->stat = entry.stat;
    }
    if (updated) {
        tree_finish(updated);
        tree_save(updated, cache, NULL);
    }
    return hashes;
}

static GHashTable *paths_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
}

/* The host's file behind a path inside, or NULL. */
static char *find_on_host(const Policy *policy, const char *path)
{
    const Rule *rule = rules_find(policy->rules, path);
    g_autofree char *host = !rule                     ? NULL
                            : rule->kind == RULE_HOST ? path_rebase(path, rule->path, rule->source)
                            : rule->kind == RULE_LINK ? g_strdup(path)
                                                      : NULL;
    return host && access(host, X_OK) == 0 ? resolve_to_path(host) : NULL;
}

typedef struct {
    const Policy *policy;
    GHashTable *on_path; /* where PATH finds the base names of the started programs */
    GStrv search_path;
    GStrv launchers;
    gboolean keeps_paths;
    GHashTable *paths;
    json_t *unknown;
} Naming;

/* A program in the workspace is an input instead, and one in /tmp was made by the command
 * itself. */
static void name_program(const Naming *naming, const char *path)
{
    const Rule *rule = rules_find(naming->policy->rules, path);
    g_autofree char *host = find_on_host(naming->policy, path);
    g_autofree char *escaped = text_escape(path);
    if (rule && rule->kind == RULE_VOLUME)
        json_object_set_new(naming->unknown, escaped, json_string(PROGRAM_UNKNOWN));
    /* A configure step writes the cache that it found into the build's commands. */
    if (host && naming->keeps_paths && compiler_caches_include(host))
        g_hash_table_insert(naming->paths, g_strdup(escaped), g_strdup(host));
    if (!host || text_matches_any(host, naming->launchers) || spelling_is_bystander(path))
        return;
    g_autofree char *dir = path_parent(path);
    gboolean is_by_name =
        g_strv_contains((const char **)naming->search_path, dir) &&
        g_strcmp0(g_hash_table_lookup(naming->on_path, path_name(escaped)), host) == 0;
    if (is_by_name)
        g_hash_table_insert(naming->paths, g_strdup(path_name(escaped)), g_strdup(host));
    if (!is_by_name || naming->keeps_paths)
        g_hash_table_insert(naming->paths, g_strdup(escaped), g_strdup(host));
}

/* A version manager may pick another version here, even if the donor's version is installed here
 * too. */
static void add_selected(const Policy *policy, const GPtrArray *names, GHashTable *paths)
{
    g_autoptr(GHashTable) selected = paths_new();
    toolchains_find_selected(policy, selected);
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, selected);
    for (char *name, *path; g_hash_table_iter_next(&iter, (void **)&name, (void **)&path);) {
        g_autofree char *program = g_strdup(strrchr(name, ' ') + 1);
        program[strcspn(program, G_CSET_DIGITS)] = '\0';
        for (guint i = 0; i < names->len; i++)
            if (g_str_has_prefix(names->pdata[i], program) || g_str_equal(names->pdata[i], name))
                g_hash_table_insert(paths, g_strdup(name), g_strdup(path));
    }
}

json_t *programs_describe(const Store *store, const Policy *policy, GHashTable *started,
                          gboolean keeps_paths)
{
    g_autoptr(GHashTable) paths = started ? paths_new() : search_path_find_tools(policy);
    if (!started)
        return programs_hash(store, paths);
    g_autoptr(GList) all = g_hash_table_get_keys(started);
    g_autoptr(GPtrArray) names = strings_new();
    for (const GList *path = all; path; path = path->next)
        strings_add_once(names, path_name(path->data));
    g_autoptr(GHashTable) on_path = paths_new();
    search_path_add_programs(policy, names, on_path);
    g_auto(GStrv) search_path = g_strsplit(environment_get(policy, "PATH"), ":", -1);
    g_auto(GStrv) launchers = presets_list("tools", "launchers");
    g_autoptr(json_t) unknown = json_object();
    Naming naming = {.policy = policy,
                     .on_path = on_path,
                     .search_path = search_path,
                     .launchers = launchers,
                     .keeps_paths = keeps_paths,
                     .paths = paths,
                     .unknown = unknown};
    for (const GList *path = all; path; path = path->next)
        name_program(&naming, path->data);
    add_selected(policy, names, paths);
    json_t *programs = programs_hash(store, paths);
    json_object_update(programs, unknown);
    return programs;
}

void programs_look_up(const Store *store, const Policy *policy, json_t *programs, json_t *known)
{
    g_autoptr(GHashTable) paths = paths_new();
    g_autoptr(GPtrArray) names = strings_new();
    g_autoptr(GPtrArray) selections = strings_new();
    for (void *at = json_object_iter(programs); at; at = json_object_iter_next(programs, at)) {
        const char *name = json_object_iter_key(at);
        if (json_object_get(known, name))
            continue;
        json_object_set_new(known, name, json_null());
        char *host = *name == '/' ? find_on_host(policy, name) : NULL;
        if (host)
            g_hash_table_insert(paths, g_strdup(name), host);
        else if (!strchr(name, '/'))
            g_ptr_array_add(strstr(name, "'s ") ? selections : names, g_strdup(name));
    }
    if (names->len > 0)
        search_path_add_programs(policy, names, paths);
    if (selections->len > 0)
        add_selected(policy, selections, paths);
    if (g_hash_table_size(paths) > 0)
        json_object_update_new(known, programs_hash(store, paths));
}
