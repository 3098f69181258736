#include "base/toml.h"

#include <string.h>

#include "base/error.h"
#include "base/text.h"

#define BARE_KEY G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-"

enum {
    MAX_DEPTH = 32
};

/* Each reader advances *at through the text. On a syntax error it leaves *at there. */
static json_t *read_value(const char **at, guint depth);

static gboolean take(const char **at, const char *word)
{
    gboolean found = strncmp(*at, word, strlen(word)) == 0;
    *at += found ? strlen(word) : 0;
    return found;
}

static void skip_blanks(const char **at)
{
    *at += strspn(*at, " \t");
}

static void skip_lines(const char **at)
{
    while (*at += strspn(*at, " \t\r\n"), **at == '#')
        *at += strcspn(*at, "\n");
}

static gboolean read_escape(const char **at, gboolean is_long, GString *out)
{
    static const char letters[] = "btnfre\"\\", meanings[] = "\b\t\n\f\r\033\"\\";
    if (is_long && (*at)[strspn(*at, " \t\r")] == '\n') {
        *at += strspn(*at, " \t\r\n");
        return TRUE;
    }
    const char *letter = **at ? strchr(letters, **at) : NULL;
    int digits = take(at, "x") ? 2 : take(at, "u") ? 4 : take(at, "U") ? 8 : 0;
    gunichar code = letter ? (gunichar)meanings[letter - letters] : 0;
    *at += letter != NULL;
    for (; digits > 0 && g_ascii_isxdigit(**at); digits--)
        code = code * 16 + (gunichar)g_ascii_xdigit_value(*(*at)++);
    if (digits > 0 || code == 0 || !g_unichar_validate(code))
        return FALSE;
    g_string_append_unichar(out, code);
    return TRUE;
}

static char *read_string(const char **at)
{
    char quote = **at;
    const char one[] = {quote, 0}, three[] = {quote, quote, quote, 0};
    gboolean is_long = take(at, three);
    if (!is_long)
        (*at)++;
    else if (!take(at, "\n"))
        take(at, "\r\n");
    g_autoptr(GString) out = g_string_new(NULL);
    /* A long string may end in quotes of its own. */
    while ((is_long && strncmp(*at, three, 3) == 0 && (*at)[3] == quote) ||
           !take(at, is_long ? three : one)) {
        if (!**at || (**at == '\n' && !is_long))
            return NULL;
        char c = *(*at)++;
        if (c != '\\' || quote == '\'')
            g_string_append_c(out, c);
        else if (!read_escape(at, is_long, out))
            return NULL;
    }
    return g_strdup(out->str);
}

static char *read_name(const char **at)
{
    skip_blanks(at);
    if (**at == '"' || **at == '\'')
        return read_string(at);
    gsize length = strspn(*at, BARE_KEY);
    *at += length;
    return length > 0 ? g_strndup(*at - length, length) : NULL;
}

/* The table of this name, made if need be; of an array of tables, the last. NULL for a value. */
static json_t *enter(json_t *table, const char *name)
{
    if (!json_object_get(table, name))
        json_object_set_new(table, name, json_object());
    json_t *child = json_object_get(table, name);
    if (json_is_array(child))
        child = json_array_get(child, json_array_size(child) - 1);
    return json_is_object(child) ? child : NULL;
}

/* Reads a dotted TOML key. Returns its last part, and moves *table to the table that holds that. */
static char *read_key(const char **at, json_t **table, guint *depth)
{
    while (*table && ++*depth < MAX_DEPTH) {
        g_autofree char *name = read_name(at);
        skip_blanks(at);
        if (!name || !take(at, "."))
            return g_steal_pointer(&name);
        *table = enter(*table, name);
    }
    return NULL;
}

static gboolean read_pair(const char **at, json_t *table, guint depth)
{
    g_autofree char *name = read_key(at, &table, &depth);
    return name && !json_object_get(table, name) && take(at, "=") &&
           json_object_set_new(table, name, read_value(at, depth)) == 0;
}

static json_t *read_items(const char **at, gboolean is_table, guint depth)
{
    const char *end = is_table ? "}" : "]";
    g_autoptr(json_t) items = is_table ? json_object() : json_array();
    for (gboolean more = TRUE; skip_lines(at), !take(at, end); more = take(at, ",")) {
        if (!more || !(is_table ? read_pair(at, items, depth)
                                : json_array_append_new(items, read_value(at, depth + 1)) == 0))
            return NULL;
        skip_lines(at);
    }
    return g_steal_pointer(&items);
}

static json_t *read_value(const char **at, guint depth)
{
    skip_blanks(at);
    if (depth >= MAX_DEPTH)
        return NULL;
    if (**at == '"' || **at == '\'') {
        g_autofree char *text = read_string(at);
        return text ? json_string(text) : NULL;
    }
    if (**at == '[' || **at == '{')
        return read_items(at, *(*at)++ == '{', depth);
    if (take(at, "true"))
        return json_true();
    if (take(at, "false"))
        return json_false();
    *at += **at == '+' || **at == '-';
    if (take(at, "inf") || take(at, "nan"))
        return json_null();
    if (!g_ascii_isdigit(**at))
        return NULL;
    *at += strspn(*at, BARE_KEY "+.: ");
    return json_null();
}

/* Returns the table that the following pairs go into. */
static json_t *read_header(const char **at, json_t *table)
{
    gboolean is_array = take(at, "[");
    g_autofree char *name = read_key(at, &table, &(guint){0});
    if (!name || !take(at, is_array ? "]]" : "]"))
        return NULL;
    if (is_array && !json_object_get(table, name))
        json_object_set_new(table, name, json_array());
    if (is_array && json_array_append_new(json_object_get(table, name), json_object()) < 0)
        return NULL;
    return enter(table, name);
}

json_t *toml_parse(const char *text, GError **error)
{
    g_autoptr(json_t) root = json_object();
    const char *at = text;
    json_t *table = g_utf8_validate(text, -1, &at) ? root : NULL;
    at = table ? text : at;
    take(&at, "\xef\xbb\xbf");
    while (table && (skip_lines(&at), *at)) {
        if (take(&at, "["))
            table = read_header(&at, root);
        else if (!read_pair(&at, table, 0))
            table = NULL;
        skip_blanks(&at);
        if (!strchr("#\r\n", *at))
            table = NULL;
    }
    if (table)
        return g_steal_pointer(&root);
    guint line = 1;
    for (const char *c = text; c < at; c++)
        line += *c == '\n';
    error_set(error, "line %u is not valid TOML", line);
    return NULL;
}

static char *format_string(const char *text)
{
    GString *out = g_string_new("\"");
    for (const char *c = text; *c; c++) {
        if (g_ascii_iscntrl(*c) || *c == '"' || *c == '\\')
            g_string_append_printf(out, "\\u%04X", (guint)*c);
        else
            g_string_append_c(out, *c);
    }
    return g_string_free(g_string_append_c(out, '"'), FALSE);
}

static char *format_value(json_t *value);

static char *format_pairs(json_t *table, const char *separator)
{
    g_autoptr(GPtrArray) pairs = strings_new();
    for (void *at = json_object_iter(table); at; at = json_object_iter_next(table, at)) {
        g_autofree char *key = format_string(json_object_iter_key(at));
        g_autofree char *value = format_value(json_object_iter_value(at));
        if (value)
            g_ptr_array_add(pairs, g_strconcat(key, " = ", value, NULL));
    }
    return strings_join(pairs, separator);
}

static char *format_value(json_t *value)
{
    if (json_is_string(value))
        return format_string(json_string_value(value));
    if (json_is_boolean(value))
        return g_strdup(json_is_true(value) ? "true" : "false");
    if (!json_is_object(value) && !json_is_array(value))
        return NULL;
    g_autoptr(GPtrArray) items = strings_new();
    for (gsize i = 0; i < json_array_size(value); i++) {
        char *item = format_value(json_array_get(value, i));
        if (item)
            g_ptr_array_add(items, item);
    }
    g_autofree char *inner =
        json_is_array(value) ? strings_join(items, ", ") : format_pairs(value, ", ");
    return g_strdup_printf(json_is_array(value) ? "[%s]" : "{%s}", inner);
}

char *toml_format(json_t *table)
{
    g_autofree char *pairs = format_pairs(table, "\n");
    return g_strconcat(pairs, "\n", NULL);
}
