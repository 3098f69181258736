#include "remote/helper/aws_file.h"

#include <string.h>

#include "base/error.h"

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"
#define NO_BREAK_SPACE "\xC2\xA0"
#define MALFORMED "is not [SECTION] or NAME = VALUE"

typedef struct {
    json_t *sections;
    json_t *section;
    json_t *last; /* the section's latest setting */
    gsize indent; /* the indentation of that setting */
} Parser;

/* These return what is wrong with the line, or NULL. */
static const char *add_section(Parser *parser, char *line)
{
    char *end = strrchr(line, ']');
    if (!end)
        return MALFORMED;
    *end = '\0';
    const char *name = g_strstrip(line + 1);
    if (json_object_get(parser->sections, name))
        return "repeats a section";
    parser->section = json_object();
    parser->last = NULL;
    json_object_set_new_nocheck(parser->sections, name, parser->section);
    return NULL;
}

static const char *add_setting(json_t *object, char *line, json_t **added)
{
    char *value = strpbrk(line, "=:");
    if (!value || value == line)
        return MALFORMED;
    *value++ = '\0';
    g_autofree char *name = g_ascii_strdown(g_strchomp(line), -1);
    if (json_object_get(object, name))
        return "repeats a setting";
    *added = *g_strchug(value) ? json_string_nocheck(value) : json_object();
    json_object_set_new_nocheck(object, name, *added);
    return NULL;
}

static const char *add_line(Parser *parser, char *line)
{
    gsize indent = strspn(line, " \t");
    if (!*g_strstrip(line) || *line == '#' || *line == ';')
        return NULL;
    if (json_is_object(parser->last) && indent > parser->indent)
        return add_setting(parser->last, line, &(json_t *){NULL});
    if (parser->last && indent > parser->indent) {
        g_autofree char *joined = g_strconcat(json_string_value(parser->last), "\n", line, NULL);
        json_string_set_nocheck(parser->last, joined);
        return NULL;
    }
    parser->indent = indent;
    if (*line == '[')
        return add_section(parser, line);
    return parser->section ? add_setting(parser->section, line, &parser->last)
                           : "comes before any [SECTION]";
}

json_t *aws_file_read(const char *path, GError **error)
{
    g_autofree char *text = NULL;
    gsize size;
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return json_object();
    if (!g_file_get_contents(path, &text, &size, error))
        return NULL;
    if (strlen(text) != size) {
        error_set(error, "'%s' is not plain text; save it as UTF-8", path);
        return NULL;
    }
    g_autoptr(json_t) sections = json_object();
    Parser parser = {.sections = sections};
    g_autoptr(GString) plain = g_string_new(text);
    g_string_replace(plain, BYTE_ORDER_MARK, "", 0);
    g_string_replace(plain, NO_BREAK_SPACE, " ", 0);
    g_auto(GStrv) lines = g_strsplit(plain->str, strchr(text, '\n') ? "\n" : "\r", -1);
    for (guint i = 0; lines[i]; i++) {
        const char *problem = add_line(&parser, lines[i]);
        if (problem) {
            error_set(error, "line %u of '%s' %s", i + 1, path, problem);
            return NULL;
        }
    }
    const char *name;
    json_t *section, *common = json_object_get(sections, "DEFAULT");
    json_object_foreach (sections, name, section)
        json_object_update_missing(section, common);
    return g_steal_pointer(&sections);
}
