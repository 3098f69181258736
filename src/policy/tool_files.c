#include "policy/tool_files.h"

#include <string.h>
#include <yaml.h>

#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "base/toml.h"
#include "policy/presets.h"
#include "policy/xml.h"

enum {
    MAX_SIZE = 1 << 20,
    MAX_YAML_DEPTH = 16,
    MAX_YAML_NODES = 10000, /* aliases can multiply the nodes */
};

char *tool_files_expand(const char *place, const char *root)
{
    if (*place != '$' && *place != '~')
        return root || *place == '/' ? g_canonicalize_filename(place, root) : NULL;
    g_auto(GStrv) pair = g_strsplit(place, "/", 2);
    const char *start = *place == '~'                     ? g_get_home_dir()
                        : g_str_equal(pair[0], "$CONFIG") ? g_get_user_config_dir()
                                                          : g_getenv(pair[0] + 1);
    return start && *start == '/' ? g_canonicalize_filename(pair[1] ? pair[1] : ".", start) : NULL;
}

char *tool_files_find_root(const char *group)
{
    g_auto(GStrv) places = presets_list(group, "root");
    for (char **place = places; *place; place++) {
        g_autofree char *root = tool_files_expand(*place, NULL);
        if (root)
            return g_file_test(root, G_FILE_TEST_IS_DIR) ? g_steal_pointer(&root) : NULL;
    }
    return NULL;
}

char *tool_files_find(const char *places, const char *root)
{
    g_auto(GStrv) each = g_strsplit(places, "|", -1);
    for (char **place = each; *place; place++) {
        const char *named = **place == '$' && !strchr(*place, '/') ? g_getenv(*place + 1) : NULL;
        if (g_strcmp0(named, "/dev/null") == 0)
            return NULL;
        g_autofree char *path =
            named ? g_canonicalize_filename(named, NULL) : tool_files_expand(*place, root);
        if (path && g_file_test(path, G_FILE_TEST_IS_REGULAR))
            return g_steal_pointer(&path);
    }
    return NULL;
}

GPtrArray *tool_files_list_dirs(const Policy *policy)
{
    GPtrArray *dirs = strings_new();
    char *dir = g_canonicalize_filename(policy->directory, policy->checkout);
    for (; g_ptr_array_add(dirs, dir), dir[1]; dir = g_path_get_dirname(dir))
        continue;
    return dirs;
}

gboolean tool_files_in_checkout(const Policy *policy, const char *group)
{
    g_auto(GStrv) names = presets_list(group, "checkout_files");
    g_autoptr(GPtrArray) dirs = *names ? tool_files_list_dirs(policy) : strings_new();
    for (guint i = 0; i < dirs->len && path_below(dirs->pdata[i], policy->checkout); i++) {
        for (char **name = names; *name; name++) {
            g_autofree char *path = path_join(dirs->pdata[i], *name);
            if (access(path, F_OK) == 0)
                return TRUE;
        }
    }
    return FALSE;
}

char *tool_files_read_text(const char *path, GError **error)
{
    auto_fd int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    struct stat st;
    if (fd < 0 || fstat(fd, &st) < 0) {
        error_errno(error, "it cannot be opened");
        return NULL;
    }
    g_autofree char *text =
        S_ISREG(st.st_mode) && st.st_size <= MAX_SIZE ? g_malloc0((gsize)st.st_size + 1) : NULL;
    if (!text || read(fd, text, (gsize)st.st_size) != (gssize)strlen(text)) {
        error_set(error, "it is not a small text file");
        return NULL;
    }
    return g_strdup(text + (g_str_has_prefix(text, "\xef\xbb\xbf") ? 3 : 0));
}

/* Every scalar becomes a string, which Yarn takes for a boolean too. */
static json_t *convert_yaml(yaml_document_t *document, int index, guint depth, guint *count)
{
    const yaml_node_t *node = yaml_document_get_node(document, index);
    if (!node || depth > MAX_YAML_DEPTH || ++*count > MAX_YAML_NODES)
        return NULL;
    if (node->type == YAML_SCALAR_NODE)
        return json_string((const char *)node->data.scalar.value);
    g_autoptr(json_t) items = node->type == YAML_SEQUENCE_NODE ? json_array() : json_object();
    if (node->type == YAML_SEQUENCE_NODE) {
        for (const int *item = node->data.sequence.items.start;
             item < node->data.sequence.items.top; item++)
            if (json_array_append_new(items, convert_yaml(document, *item, depth + 1, count)) < 0)
                return NULL;
        return g_steal_pointer(&items);
    }
    for (const yaml_node_pair_t *pair = node->data.mapping.pairs.start;
         pair < node->data.mapping.pairs.top; pair++) {
        g_autoptr(json_t) key = convert_yaml(document, pair->key, depth + 1, count);
        g_autoptr(json_t) value = convert_yaml(document, pair->value, depth + 1, count);
        if (!json_is_string(key) || !value)
            return NULL;
        if (g_str_equal(json_string_value(key), "<<"))
            json_object_update_missing(items, value);
        else
            json_object_set(items, json_string_value(key), value);
    }
    return g_steal_pointer(&items);
}

static json_t *parse_yaml(const char *text, GError **error)
{
    yaml_parser_t parser;
    yaml_document_t document;
    g_autoptr(json_t) settings = NULL;
    yaml_parser_initialize(&parser);
    yaml_parser_set_input_string(&parser, (const guchar *)text, strlen(text));
    if (yaml_parser_load(&parser, &document)) {
        settings = yaml_document_get_root_node(&document)
                       ? convert_yaml(&document, 1, 0, &(guint){0})
                       : json_object();
        yaml_document_delete(&document);
    }
    yaml_parser_delete(&parser);
    if (json_is_object(settings))
        return g_steal_pointer(&settings);
    error_set(error, "it is not a YAML mapping");
    return NULL;
}

/* As Python's configparser reads it: a line that is indented further continues a value. */
static json_t *parse_ini(GStrv lines)
{
    json_t *settings = json_object(), *section = NULL, *value = NULL;
    gsize key_indent = 0;
    for (char **next = lines; *next; next++) {
        gsize indent = strspn(*next, " \t");
        char *line = g_strstrip(*next);
        if (strchr("#;", *line))
            continue;
        gsize length = strcspn(line, *line == '[' ? "]" : "=:");
        if (value && indent > key_indent) {
            g_autofree char *longer = g_strconcat(json_string_value(value), " ", line, NULL);
            json_string_set(value, g_strchug(longer));
        } else if (*line == '[') {
            line[length] = '\0';
            json_object_set_new(settings, line + 1, json_object());
            section = json_object_get(settings, line + 1);
            value = NULL;
        } else if (line[length]) {
            g_autofree char *typed = g_ascii_strdown(line, (gssize)length);
            const char *key = g_strdelimit(g_strchomp(typed), "_", '-') + strspn(typed, "-");
            json_object_set_new(section, key, json_string(g_strchug(line + length + 1)));
            value = json_object_get(section, key);
            key_indent = indent;
        }
    }
    return settings;
}

/* Takes the quotes off a word, or else the comment behind it. */
static char *unquote(char *word, const char *comments)
{
    g_strstrip(word);
    char *end = *word == '"' || *word == '\'' ? strchr(word + 1, *word) : NULL;
    *(end ? end : word + strcspn(word, comments)) = '\0';
    return end ? word + 1 : g_strchomp(word);
}

/* A key and a value on each line. In an npmrc, a key alone is true, and what follows a [section] is
 * no setting. */
static json_t *parse_pairs(GStrv lines, const char *separators, const char *comments)
{
    json_t *settings = json_object();
    for (char **line = lines; *line && *g_strstrip(*line) != '['; line++) {
        char *value = *line + strcspn(*line, separators);
        if (strchr("#;", **line))
            continue;
        if (!*value) {
            if (*separators == '=' && *comments)
                json_object_set_new(settings, unquote(*line, comments), json_string("true"));
            continue;
        }
        *value++ = '\0';
        const char *key = unquote(*line, "");
        json_object_set_new(settings, key, json_string(unquote(value, comments)));
    }
    return settings;
}

json_t *tool_files_parse(const char *format, const char *text, GError **error)
{
    if (g_str_equal(format, "toml"))
        return toml_parse(text, error);
    if (g_str_equal(format, "yaml"))
        return parse_yaml(text, error);
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    if (g_str_equal(format, "xml"))
        return xml_parse(valid, error);
    g_auto(GStrv) lines = g_strsplit_set(valid, "\r\n", -1);
    return g_str_equal(format, "ini")      ? parse_ini(lines)
           : g_str_equal(format, "yarnrc") ? parse_pairs(lines, " \t", "#")
                                           : parse_pairs(lines, "=", *format == 'n' ? "#;" : "");
}

json_t *tool_files_read(const char *format, const char *path, GError **error)
{
    g_autofree char *text = tool_files_read_text(path, error);
    return text ? tool_files_parse(format, text, error) : NULL;
}

static void append_pairs(GString *text, json_t *settings, gboolean quoted)
{
    for (void *at = json_object_iter(settings); at; at = json_object_iter_next(settings, at)) {
        json_t *value = json_object_iter_value(at);
        if (json_is_object(value)) {
            g_string_append_printf(text, "[%s]\n", json_object_iter_key(at));
            append_pairs(text, value, quoted);
        } else {
            g_string_append_printf(text, quoted ? "\"%s\" \"%s\"\n" : "%s=%s\n",
                                   json_object_iter_key(at), json_string_value(value));
        }
    }
}

char *tool_files_format(const char *format, json_t *settings)
{
    if (g_str_equal(format, "toml"))
        return toml_format(settings);
    if (g_str_equal(format, "yaml"))
        return json_format(settings, JSON_INDENT(2));
    if (g_str_equal(format, "xml"))
        return xml_format(settings);
    GString *text = g_string_new(NULL);
    append_pairs(text, settings, g_str_equal(format, "yarnrc"));
    return g_string_free(text, FALSE);
}
