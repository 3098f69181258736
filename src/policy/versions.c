#include "policy/versions.h"

#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/path.h"
#include "base/text.h"
#include "base/toml.h"
#include "policy/environment.h"
#include "policy/presets.h"
#include "policy/rules.h"
#include "policy/tool_files.h"

/* No manager has a version of this name, so the tool fails and no other stands in for it. */
#define UNUSABLE "unusable-version"
#define VERSION_LETTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._+-*"

/* The name of the tool, for a manager that has only one. */
#define ONLY_TOOL "tool"

typedef struct {
    const Policy *policy;
    const char *group;
    const char *root;
    char *manager;
    json_t *settings; /* the manager's own settings, or NULL */
    json_t *chosen;   /* tool -> array of versions */
    json_t *unseen;   /* like `chosen`, from files outside the checkout that outrank the default */
    json_t *global;   /* like `chosen`, from the user's default */
    char *trouble;
} Choice;

static void choice_clear(Choice *choice)
{
    g_free(choice->manager);
    json_decref(choice->settings);
    json_decref(choice->chosen);
    json_decref(choice->unseen);
    json_decref(choice->global);
    g_free(choice->trouble);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Choice, choice_clear)

static gboolean is_manager(const Choice *choice, const char *name)
{
    return g_str_equal(choice->manager, name);
}

static json_t *split_words(const char *text, const char *separators)
{
    json_t *list = json_array();
    g_auto(GStrv) words = g_strsplit_set(text, separators, -1);
    for (char **word = words; *word; word++)
        if (**word)
            json_array_append_new(list, json_string(*word));
    return list;
}

/* Each line has a tool and its versions; or, given a `tool`, one version of that. */
static json_t *parse_lines(const char *text, const char *tool)
{
    json_t *tools = json_object();
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++) {
        (*line)[strcspn(*line, "#")] = '\0';
        g_autoptr(json_t) words = split_words(*line, " \t\r");
        json_t *first = json_array_get(words, 0);
        const char *name = tool ? tool : json_string_value(first);
        if (first && !json_object_get(tools, name))
            json_object_set_new(tools, name, json_array());
        for (gsize i = !tool; i < (tool ? first != NULL : json_array_size(words)); i++)
            json_array_append(json_object_get(tools, name), json_array_get(words, i));
    }
    return tools;
}

static json_t *parse_rust_toolchain(const Choice *choice, const char *path, char *text,
                                    GError **error)
{
    if (!g_str_has_suffix(path, ".toml") && !strchr(g_strstrip(text), '\n'))
        return parse_lines(text, ONLY_TOOL);
    g_autoptr(json_t) file = toml_parse(text, error);
    json_t *toolchain = json_object_get(file, "toolchain");
    json_t *name = json_object_get(toolchain, "channel");
    name = name ? name : json_object_get(toolchain, "path");
    name = name ? name : json_object_get(choice->settings, "default_toolchain");
    return !file ? NULL : name ? json_pack("{s[O]}", ONLY_TOOL, name) : json_object();
}

/* A tool of mise has a version, a table with one, or a list of either. */
static json_t *list_mise_tools(json_t *file)
{
    json_t *tools = json_object(), *typed = json_object_get(file, "tools");
    for (void *at = json_object_iter(typed); at; at = json_object_iter_next(typed, at)) {
        json_t *value = json_object_iter_value(at), *versions = json_array();
        g_autoptr(json_t) items = json_pack(json_is_array(value) ? "O" : "[O]", value);
        for (gsize i = 0; i < json_array_size(items); i++) {
            json_t *item = json_array_get(items, i);
            json_array_append(versions,
                              json_is_object(item) ? json_object_get(item, "version") : item);
        }
        json_object_set_new(tools, json_object_iter_key(at), versions);
    }
    return tools;
}

/* A package.json, or Volta's own file of defaults. */
static json_t *parse_volta(const char *text)
{
    g_autoptr(json_t) file = json_loads(text, 0, NULL);
    json_t *node = json_object_get(json_object_get(file, "volta"), "node");
    node = node ? node : json_object_get(json_object_get(file, "node"), "runtime");
    return node ? json_pack("{s[O]}", ONLY_TOOL, node) : json_object();
}

static json_t *parse_file(const Choice *choice, const char *path, const char *tool, GError **error)
{
    g_autofree char *text = tool_files_read_text(path, error);
    if (!text)
        return NULL;
    if (is_manager(choice, "rustup"))
        return parse_rust_toolchain(choice, path, text, error);
    if (is_manager(choice, "volta"))
        return parse_volta(text);
    if (!g_str_has_suffix(path, ".toml"))
        return parse_lines(text, is_manager(choice, "pyenv") ? ONLY_TOOL : tool);
    g_autoptr(json_t) file = toml_parse(text, error);
    return file ? list_mise_tools(file) : NULL;
}

/* What was chosen first stays. `noted` is NULL for a choice that shows inside. */
static void choose(Choice *choice, json_t *tools, json_t *noted)
{
    g_auto(GStrv) aliases = presets_list(choice->group, "select_aliases");
    for (void *at = json_object_iter(tools); at; at = json_object_iter_next(tools, at)) {
        const char *tool = json_object_iter_key(at);
        for (char **alias = aliases; alias[0] && alias[1]; alias += 2)
            tool = g_str_equal(tool, alias[0]) ? alias[1] : tool;
        if (json_object_get(choice->chosen, tool) || !json_array_size(json_object_iter_value(at)))
            continue;
        json_object_set(choice->chosen, tool, json_object_iter_value(at));
        json_object_set(noted, tool, json_object_iter_value(at));
    }
}

static gboolean reads_files_of(const Choice *choice, const char *tool)
{
    json_t *enabled = json_object_get(json_object_get(choice->settings, "settings"),
                                      "idiomatic_version_file_enable_tools");
    for (gsize i = 0; i < json_array_size(enabled); i++)
        if (g_strcmp0(json_string_value(json_array_get(enabled, i)), tool) == 0)
            return TRUE;
    return FALSE;
}

/* Each place is FILE, or FILE=TOOL for one that counts only if the user has enabled that tool's
 * version files. */
static void choose_by_files(Choice *choice, GStrv places, const char *dir, json_t *noted)
{
    for (char **place = places; *place; place++) {
        g_auto(GStrv) pair = g_strsplit(*place, "=", 2);
        g_autofree char *path =
            !pair[1] || reads_files_of(choice, pair[1]) ? tool_files_find(pair[0], dir) : NULL;
        g_autoptr(GError) error = NULL;
        g_autoptr(json_t) tools = path ? parse_file(choice, path, pair[1], &error) : NULL;
        if (error && !choice->trouble)
            choice->trouble = g_strdup_printf("cannot read '%s': %s", path, error->message);
        if (error && (is_manager(choice, "rustup") || is_manager(choice, "pyenv")))
            tools = json_pack("{s[s]}", ONLY_TOOL, UNUSABLE);
        choose(choice, tools, noted);
    }
}

static char *name_variable(const Choice *choice, const char *tool)
{
    g_autofree char *pattern = presets_text(choice->group, "select_variable");
    g_autofree char *upper = g_strdelimit(g_ascii_strup(tool, -1), "-", '_');
    GString *name = g_string_new(pattern);
    g_string_replace(name, "*", upper, 0);
    return g_string_free(name, FALSE);
}

static void choose_by_variables(Choice *choice)
{
    g_autofree char *pattern = presets_text(choice->group, "select_variable");
    gsize start = pattern ? strcspn(pattern, "*") : 0;
    for (guint i = 0; pattern && i < choice->policy->variables->len; i++) {
        const Variable *variable = choice->policy->variables->pdata[i];
        if (strncmp(variable->name, pattern, start) != 0 ||
            !text_matches_any(variable->name, (char *[]){pattern, NULL}))
            continue;
        gssize length = (gssize)(strlen(variable->name) + 1 - strlen(pattern));
        g_autofree char *tool =
            pattern[start] ? g_ascii_strdown(variable->name + start, length) : g_strdup(ONLY_TOOL);
        g_autoptr(json_t) tools =
            json_pack("{so}", g_strdelimit(tool, "_", '-'),
                      split_words(variable->value, pattern[start] ? " " : ":"));
        choose(choice, tools, NULL);
    }
}

static void choose_by_setting(Choice *choice, json_t *version, json_t *noted)
{
    g_autoptr(json_t) tools = version ? json_pack("{s[O]}", ONLY_TOOL, version) : NULL;
    choose(choice, tools, noted);
}

static gboolean choice_open(Choice *choice, const Policy *policy, const char *group,
                            const char *root)
{
    *choice = (Choice){.policy = policy, .group = group, .root = root};
    choice->manager = root ? presets_text(group, "manager") : NULL;
    if (!choice->manager)
        return FALSE;
    choice->chosen = json_object();
    choice->unseen = json_object();
    choice->global = json_object();
    g_autofree char *places = presets_text(group, "select_settings");
    g_autofree char *file = places ? tool_files_find(places, root) : NULL;
    choice->settings = file ? tool_files_read("toml", file, NULL) : NULL;

    choose_by_variables(choice);
    g_auto(GStrv) names = presets_list(group, "select_files");
    g_autoptr(GPtrArray) dirs = tool_files_list_dirs(policy);
    json_t *overrides = json_object_get(choice->settings, "overrides");
    for (guint i = 0; i < dirs->len && !json_object_get(choice->chosen, ONLY_TOOL); i++) {
        const char *dir = dirs->pdata[i];
        choose_by_setting(choice, json_object_get(overrides, dir), choice->unseen);
        choose_by_files(choice, names, dir,
                        path_below(dir, policy->checkout) ? NULL : choice->unseen);
    }
    g_auto(GStrv) defaults = presets_list(group, "select_default");
    choose_by_files(choice, defaults, root, choice->global);
    choose_by_setting(choice, json_object_get(choice->settings, "default_toolchain"),
                      choice->global);
    return TRUE;
}

/* A path or a template could lead to a program of the commit, or to one that is not granted. */
static gboolean is_plain(const char *version)
{
    return version && g_ascii_isalnum(*version) &&
           !version[strspn(version, VERSION_LETTERS ":/")] && !strstr(version, "..") &&
           !g_str_has_prefix(version, "path:") &&
           (!strchr(version, '/') || g_str_has_prefix(version, "lts/") ||
            strstr(version, "/envs/"));
}

static char *join_versions(Choice *choice, json_t *versions, const char *separator)
{
    g_autoptr(GPtrArray) words = strings_new();
    for (gsize i = 0; i < json_array_size(versions); i++) {
        const char *version = json_string_value(json_array_get(versions, i));
        gboolean is_usable = is_plain(version) || (version && !choice->policy->hermetic);
        if (!is_usable && !choice->trouble)
            choice->trouble = g_strdup("a check takes only the name of an installed version");
        g_ptr_array_add(words, g_strdup(is_usable ? version : UNUSABLE));
    }
    return strings_join(words, separator);
}

static void tell_by_variables(Policy *policy, Choice *choice, json_t *tools, const char *origin)
{
    for (void *at = json_object_iter(tools); at; at = json_object_iter_next(tools, at)) {
        g_autofree char *name = name_variable(choice, json_object_iter_key(at));
        g_autofree char *value = join_versions(choice, json_object_iter_value(at),
                                               is_manager(choice, "pyenv") ? ":" : " ");
        if (!environment_get(policy, name) || !*environment_get(policy, name))
            environment_set(policy, name, value, origin);
    }
}

/* Unlike a variable, the default gives way to a file in a directory that the command enters. */
static void tell_asdf(Policy *policy, Choice *choice, json_t *tools, const char *origin)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (void *at = json_object_iter(tools); at; at = json_object_iter_next(tools, at)) {
        g_autofree char *versions = join_versions(choice, json_object_iter_value(at), " ");
        g_string_append_printf(text, "%s %s\n", json_object_iter_key(at), versions);
    }
    if (text->len > 0)
        rules_add(policy->rules, RULE_FILE, ACCESS_READ_ONLY, POLICY_HOME "/.tool-versions",
                  text->str, origin);
}

/* The user's own file may hold secrets under [env], so mise gets one with only the versions. */
static void tell_mise(Policy *policy, Choice *choice, json_t *tools, const char *origin)
{
    g_autoptr(json_t) file = json_pack("{s{} s{}}", "tools", "settings");
    for (void *at = json_object_iter(tools); at; at = json_object_iter_next(tools, at)) {
        g_autofree char *versions = join_versions(choice, json_object_iter_value(at), "\n");
        json_object_set_new(json_object_get(file, "tools"), json_object_iter_key(at),
                            split_words(versions, "\n"));
    }
    const char *key = "idiomatic_version_file_enable_tools";
    if (!policy->hermetic)
        json_object_set(json_object_get(file, "settings"), key,
                        json_object_get(json_object_get(choice->settings, "settings"), key));
    g_autofree char *text = toml_format(file);
    rules_add(policy->rules, RULE_FILE, ACCESS_READ_ONLY, POLICY_SETTINGS "/mise.toml", text,
              origin);
    environment_set(policy, "MISE_GLOBAL_CONFIG_FILE", POLICY_SETTINGS "/mise.toml", origin);
    environment_set(policy, "MISE_TRUSTED_CONFIG_PATHS", "/", origin);
}

void versions_add_rules(Policy *policy, const char *group, const char *root, const char *origin)
{
    g_auto(Choice) choice = {0};
    g_autofree char *variable = presets_text(group, "select_variable");
    if (!variable || !choice_open(&choice, policy, group, root))
        return;
    /* rustup and pyenv find their default in their root. The others look in the home. */
    if (is_manager(&choice, "mise") || is_manager(&choice, "asdf"))
        json_object_update(choice.unseen, choice.global);
    g_autofree char *fallback = presets_text(group, "select_fallback");
    g_autoptr(json_t) last = fallback ? json_string(fallback) : NULL;
    choose_by_setting(&choice, last, NULL);

    json_t *tools = policy->hermetic ? choice.chosen : choice.unseen;
    if (is_manager(&choice, "mise"))
        tell_mise(policy, &choice, tools, origin);
    else if (is_manager(&choice, "asdf") && policy->backend->fixes_paths && !policy->hermetic)
        tell_asdf(policy, &choice, tools, origin);
    else
        tell_by_variables(policy, &choice, tools, origin);
    if (choice.trouble)
        policy_warn(policy, "%s may not start the version that you chose: %s", choice.manager,
                    choice.trouble);
}

/* The matches of the first of the `selected` globs that has any. */
static GPtrArray *find_installed(const Choice *choice, const char *tool, const char *version)
{
    GPtrArray *found = strings_new();
    g_auto(GStrv) globs = presets_list(choice->group, "selected");
    g_autofree char *name = glob_escape(tool);
    for (char **each = globs; is_plain(version) && *each && found->len == 0; each++) {
        g_autoptr(GString) glob = g_string_new(*each);
        g_string_replace(glob, "$NAME", version + (*version == 'v' && g_ascii_isdigit(version[1])),
                         0);
        g_string_replace(glob, "$TOOL", name, 0);
        if (!strstr(glob->str, ".."))
            glob_expand(choice->root, glob->str, found);
    }
    strings_sort(found);
    return found;
}

/* "3" stands for several installed versions, and any of them may be the one that is started. */
static void add_programs(const Choice *choice, const GPtrArray *dirs, GHashTable *tools)
{
    g_auto(GStrv) own = presets_list(choice->group, "selected_programs");
    g_auto(GStrv) known = presets_list("tools", "programs");
    for (char **program = *own ? own : known; *program; program++) {
        for (guint i = 0, count = 0; i < dirs->len; i++) {
            g_autofree char *path = path_join(dirs->pdata[i], *program);
            if (access(path, X_OK) == 0)
                g_hash_table_insert(
                    tools, g_strdup_printf("%s's %s%.0u", choice->manager, *program, count++),
                    resolve_to_path(path));
        }
    }
}

void versions_find_selected(const Policy *policy, const char *group, const char *root,
                            GHashTable *tools)
{
    g_auto(Choice) choice = {0};
    if (!choice_open(&choice, policy, group, root))
        return;
    g_autoptr(GPtrArray) dirs = strings_new();
    const char *tool;
    json_t *versions;
    json_object_foreach (choice.chosen, tool, versions)
        for (gsize i = 0; i < json_array_size(versions); i++)
            g_ptr_array_extend_and_steal(
                dirs,
                find_installed(&choice, tool, json_string_value(json_array_get(versions, i))));
    add_programs(&choice, dirs, tools);
}
