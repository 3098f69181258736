#include "policy/xml.h"

#include "base/error.h"

enum {
    MAX_DEPTH = 32,
};

typedef struct {
    json_t *open;  /* for the document and each open element, an object of its children so far */
    GString *text; /* since the last start tag */
} Reader;

static void start_element(GMarkupParseContext *context G_GNUC_UNUSED,
                          const char *name G_GNUC_UNUSED, const char **attributes G_GNUC_UNUSED,
                          const char **values G_GNUC_UNUSED, gpointer data, GError **error)
{
    Reader *reader = data;
    g_string_truncate(reader->text, 0);
    json_array_append_new(reader->open, json_object());
    if (json_array_size(reader->open) > MAX_DEPTH)
        error_set(error, "it is nested too deeply");
}

static void end_element(GMarkupParseContext *context G_GNUC_UNUSED, const char *name, gpointer data,
                        GError **error G_GNUC_UNUSED)
{
    Reader *reader = data;
    gsize last = json_array_size(reader->open) - 1;
    json_t *children = json_array_get(reader->open, last);
    json_t *parent = json_array_get(reader->open, last - 1);
    json_t *earlier = json_object_get(parent, name);
    g_autofree char *text = g_strstrip(g_strdup(reader->text->str));
    json_t *value = json_object_size(children) > 0 ? json_incref(children) : json_string(text);
    if (json_is_array(earlier))
        json_array_append_new(earlier, value);
    else
        json_object_set_new(parent, name, earlier ? json_pack("[Oo]", earlier, value) : value);
    json_array_remove(reader->open, last);
}

static void add_text(GMarkupParseContext *context G_GNUC_UNUSED, const char *text, gsize length,
                     gpointer data, GError **error G_GNUC_UNUSED)
{
    g_string_append_len(((Reader *)data)->text, text, (gssize)length);
}

json_t *xml_parse(const char *text, GError **error)
{
    static const GMarkupParser parser = {
        .start_element = start_element, .end_element = end_element, .text = add_text};
    g_autoptr(json_t) open = json_pack("[{}]");
    g_autoptr(GString) latest = g_string_new(NULL);
    Reader reader = {.open = open, .text = latest};
    g_autoptr(GMarkupParseContext) context =
        g_markup_parse_context_new(&parser, G_MARKUP_TREAT_CDATA_AS_TEXT, &reader, NULL);
    if (g_markup_parse_context_parse(context, text, -1, NULL) &&
        g_markup_parse_context_end_parse(context, NULL))
        return json_incref(json_array_get(open, 0));

    /* GLib's own message may quote a password. */
    int line;
    g_markup_parse_context_get_position(context, &line, NULL);
    error_set(error, "line %d is not XML that berth can read", line);
    return NULL;
}

static void append_children(GString *text, json_t *children, int indent);

static void append_element(GString *text, const char *name, json_t *value, int indent)
{
    for (gsize i = 0; i < json_array_size(value); i++)
        append_element(text, name, json_array_get(value, i), indent);
    if (json_is_object(value)) {
        g_string_append_printf(text, "%*s<%s>\n", indent, "", name);
        append_children(text, value, indent + 2);
        g_string_append_printf(text, "%*s</%s>\n", indent, "", name);
    } else if (json_is_string(value)) {
        g_autofree char *escaped = g_markup_escape_text(json_string_value(value), -1);
        g_string_append_printf(text, "%*s<%s>%s</%s>\n", indent, "", name, escaped, name);
    }
}

static void append_children(GString *text, json_t *children, int indent)
{
    for (void *at = json_object_iter(children); at; at = json_object_iter_next(children, at))
        append_element(text, json_object_iter_key(at), json_object_iter_value(at), indent);
}

char *xml_format(json_t *settings)
{
    GString *text = g_string_new(NULL);
    append_children(text, settings, 0);
    return g_string_free(text, FALSE);
}
