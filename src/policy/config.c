#include "policy/config.h"

#include <string.h>
#include <yaml.h>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"

#define LIMITS "limits"
#define CHECK "check"

enum {
    MAX_SIZE = 256 * 1024
};

/* The shape of a config is fixed, so the reader stops at the first thing nested too deep. */
typedef struct {
    const char *file;
    const char *base;
    const char *text;
    Settings *settings;
    yaml_parser_t parser;
    yaml_event_t event;
    Section section;
    gsize line; /* the line that an error is about */
} Reader;

static const char *scalar(const Reader *reader)
{
    return reader->event.type == YAML_SCALAR_EVENT ? (char *)reader->event.data.scalar.value : NULL;
}

static gboolean is_null(const Reader *reader)
{
    const char *text = scalar(reader);
    return text && reader->event.data.scalar.plain_implicit &&
           (!*text || g_str_equal(text, "~") || g_ascii_strcasecmp(text, "null") == 0);
}

static gboolean explain_syntax(Reader *reader, GError **error)
{
    const yaml_parser_t *parser = &reader->parser;
    reader->line = parser->problem_mark.line + 1;
    for (gsize i = 0; parser->error == YAML_READER_ERROR && i < parser->problem_offset; i++)
        reader->line += reader->text[i] == '\n';
    const char *advice = parser->error == YAML_READER_ERROR ? "; save the file as UTF-8"
                         : parser->buffer.pointer && *parser->buffer.pointer == '\t'
                             ? "; indent with spaces, not tabs"
                         : parser->context && strstr(parser->context, "alias")
                             ? "; put a glob that starts with * in quotes"
                             : "";
    return error_set(error, "not valid YAML: %s%s", parser->problem, advice);
}

static gboolean advance(Reader *reader, GError **error)
{
    yaml_event_t *event = &reader->event;
    yaml_event_delete(event);
    if (!yaml_parser_parse(&reader->parser, event))
        return explain_syntax(reader, error);
    reader->line = event->start_mark.line + 1;
    if (event->type == YAML_ALIAS_EVENT)
        return error_set(error, "aliases are not allowed; write the value out, or quote a glob");
    if (scalar(reader) && strlen(scalar(reader)) != event->data.scalar.length)
        return error_set(error, "a value holds a NUL character");
    if (scalar(reader) && event->data.scalar.tag &&
        !g_str_has_prefix((char *)event->data.scalar.tag, "tag:yaml.org"))
        return error_set(error, "tags are not allowed; put a value that starts with ! in quotes");
    return TRUE;
}

static gboolean add(Reader *reader, Key key, const char *value, GError **error)
{
    g_autofree char *origin = g_strdup_printf("%s:%zu", reader->file, reader->line);
    Settings *settings = reader->settings;
    if (!settings_add(settings, key, value, origin, reader->base, error))
        return error_prefix(error, "'%s'", key_info(key)->name);
    ((Setting *)settings->pdata[settings->len - 1])->section = reader->section;
    return TRUE;
}

static gboolean read_list(Reader *reader, Key key, GError **error)
{
    while (advance(reader, error)) {
        if (reader->event.type == YAML_SEQUENCE_END_EVENT)
            return TRUE;
        if (!scalar(reader))
            return error_set(error, "each item of '%s' must be one %s, with nothing nested in it",
                             key_info(key)->name, key_info(key)->placeholder);
        if (!add(reader, key, scalar(reader), error))
            return FALSE;
    }
    return FALSE;
}

/* Moves to the next key of a mapping. NULL at its end, with no error. */
static char *read_key(Reader *reader, GHashTable *seen, gboolean fold_case, GError **error)
{
    if (!advance(reader, error) || reader->event.type == YAML_MAPPING_END_EVENT)
        return NULL;
    if (!scalar(reader)) {
        error_set(error, "a key must be a word, with nothing nested in it");
        return NULL;
    }
    char *name = fold_case ? g_ascii_strdown(scalar(reader), -1) : g_strdup(scalar(reader));
    if (g_hash_table_add(seen, name))
        return name;
    error_set(error, "the key '%s' is repeated; give it once", name);
    return NULL;
}

static gboolean read_variables(Reader *reader, GError **error)
{
    g_autoptr(GHashTable) seen = string_set_new();
    for (const char *name; (name = read_key(reader, seen, FALSE, error));) {
        if (!advance(reader, error))
            return FALSE;
        if (!scalar(reader))
            return error_set(error, "the value of '%s' in 'env' must be text", name);
        g_autofree char *item =
            g_strconcat(name, is_null(reader) ? NULL : "=", scalar(reader), NULL);
        if (!add(reader, KEY_ENV, item, error))
            return FALSE;
    }
    return !*error;
}

static gboolean read_value(Reader *reader, Key key, GError **error)
{
    const KeyInfo *info = key_info(key);
    if (is_null(reader))
        return TRUE;
    if (info->type != VALUE_LIST)
        return scalar(reader)
                   ? add(reader, key, scalar(reader), error)
                   : error_set(error, "'%s' takes one value (%s), with nothing nested in it",
                               info->name, info->placeholder ? info->placeholder : "true or false");
    if (reader->event.type == YAML_SEQUENCE_START_EVENT)
        return read_list(reader, key, error);
    if (key == KEY_ENV && reader->event.type == YAML_MAPPING_START_EVENT)
        return read_variables(reader, error);
    return error_set(error, "'%s' takes a list; write %s: [%s]", info->name, info->name,
                     scalar(reader) ? scalar(reader) : info->placeholder);
}

/* A flag's name leads to its key too. */
static gboolean reject_key(const Reader *reader, const char *name, gboolean in_limits,
                           GError **error)
{
    const char *const others[] = {LIMITS, "version", CHECK};
    gsize valid = in_limits ? 0 : reader->section == SECTION_TOP ? G_N_ELEMENTS(others) : 1;
    const char *nearest = NULL;
    guint best = G_MAXUINT;
    for (gsize i = 0; i < G_N_ELEMENTS(others); i++) {
        guint distance = text_distance(name, others[i]);
        if (i >= valid && distance == 0)
            return error_set(error, "'%s' cannot be under '%s'", name, in_limits ? LIMITS : CHECK);
        if (i < valid && distance < best) {
            best = distance;
            nearest = others[i];
        }
    }
    gboolean is_limit = FALSE;
    for (Key key = 0; key < KEY_COUNT; key++) {
        const KeyInfo *info = key_info(key);
        guint distance = MIN(text_distance(name, info->name), text_distance(name, info->flag));
        if (distance < best && (!in_limits || key_is_limit(key))) {
            best = distance;
            nearest = info->name;
            is_limit = key_is_limit(key);
        }
    }
    return error_set(error, "unknown key '%.80s'; the nearest valid key is '%s'%s", name, nearest,
                     is_limit && !in_limits ? ", under '" LIMITS "'" : "");
}

static gboolean read_mapping(Reader *reader, gboolean in_limits, GError **error);

static gboolean read_check(Reader *reader, GError **error)
{
    reader->section = SECTION_CHECK;
    gboolean done = read_mapping(reader, FALSE, error);
    reader->section = SECTION_TOP;
    return done;
}

static gboolean read_entry(Reader *reader, const char *name, gboolean in_limits, GError **error)
{
    for (Key key = 0; key < KEY_COUNT; key++)
        if (g_str_equal(name, key_info(key)->name) && key_is_limit(key) == in_limits)
            return advance(reader, error) && read_value(reader, key, error);
    if (!in_limits && g_str_equal(name, LIMITS))
        return advance(reader, error) && read_mapping(reader, TRUE, error);
    gboolean at_top = !in_limits && reader->section == SECTION_TOP;
    if (at_top && g_str_equal(name, CHECK))
        return advance(reader, error) && read_check(reader, error);
    if (!at_top || !g_str_equal(name, "version"))
        return reject_key(reader, name, in_limits, error);
    if (!advance(reader, error))
        return FALSE;
    return g_strcmp0(scalar(reader), "1") == 0 ||
           error_set(error,
                     "this berth reads only 'version: 1'; a later version needs a newer berth");
}

static gboolean read_mapping(Reader *reader, gboolean in_limits, GError **error)
{
    if (is_null(reader))
        return TRUE;
    if (reader->event.type != YAML_MAPPING_START_EVENT)
        return error_set(error, in_limits ? "'" LIMITS
                                            "' takes keys and values, such as 'timeout: 10m'"
                                : reader->section == SECTION_CHECK
                                    ? "'" CHECK "' takes keys and values, such as 'net: true'"
                                    : "expected keys and values, such as 'net: true'");
    g_autoptr(GHashTable) seen = string_set_new();
    for (const char *name; (name = read_key(reader, seen, TRUE, error));)
        if (!read_entry(reader, name, in_limits, error))
            return FALSE;
    return !*error;
}

static gboolean read_documents(Reader *reader, GError **error)
{
    for (guint documents = 0; advance(reader, error);) {
        if (reader->event.type == YAML_STREAM_END_EVENT)
            return TRUE;
        if (reader->event.type != YAML_DOCUMENT_START_EVENT)
            continue;
        if (!advance(reader, error))
            return FALSE;
        if (!is_null(reader) && ++documents > 1)
            return error_set(error, "a second document starts here; remove the '---'");
        if (!read_mapping(reader, FALSE, error))
            return FALSE;
    }
    return FALSE;
}

static gboolean parse(const char *file, const char *text, gsize size, const char *base,
                      Settings *settings, GError **error)
{
    Reader reader = {file, base, text, settings, .line = 1};
    g_autoptr(GError) cause = NULL;
    yaml_parser_initialize(&reader.parser);
    yaml_parser_set_input_string(&reader.parser, (const guchar *)text, size);
    gboolean done = read_documents(&reader, &cause);
    yaml_event_delete(&reader.event);
    yaml_parser_delete(&reader.parser);
    return done || error_set(error, "%s:%zu: %s", file, reader.line, cause->message);
}

gboolean config_read(const char *file, const char *base, Settings *settings, GError **error)
{
    struct stat st;
    if (stat(file, &st) < 0) {
        if (errno != ENOENT && errno != ENOTDIR)
            return error_errno(error, "cannot read '%s'", file);
        /* Passing over a misnamed file would drop its denials without a word. */
        g_autofree char *misnamed =
            g_strdup_printf("%.*sml", (int)(strlen(file) - strlen("aml")), file);
        if (lstat(file, &st) == 0)
            return error_set(error, "'%s' is a symlink that leads nowhere", file);
        return access(misnamed, F_OK) < 0 ||
               error_set(error, "'%s' is not read; rename it to '%s'", misnamed, file);
    }
    if (!S_ISREG(st.st_mode))
        return error_set(error, "'%s' is not a regular file", file);
    if (st.st_size > MAX_SIZE)
        return error_set(error, "'%s' is too large: the limit on its size is %d KiB", file,
                         MAX_SIZE / 1024);
    g_autofree char *text = NULL;
    gsize size;
    return g_file_get_contents(file, &text, &size, error) &&
           parse(file, text, size, base, settings, error);
}
