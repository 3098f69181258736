#include "gitwrite/refs.h"

#include <string.h>

static int compare_names(gconstpointer a, gconstpointer b, G_GNUC_UNUSED gpointer data)
{
    return strcmp(a, b);
}

Refs *refs_new(void)
{
    return g_tree_new_full(compare_names, NULL, g_free, g_free);
}

gboolean refs_is_name(const char *name)
{
    static const char *const forbidden[] = {"..", "//", "/.", ".lock/", "@{"};
    for (const char *at = name; *at; at++)
        if (g_ascii_iscntrl(*at) || strchr(" ~^:?*[\\", *at))
            return FALSE;
    for (gsize i = 0; i < G_N_ELEMENTS(forbidden); i++)
        if (strstr(name, forbidden[i]))
            return FALSE;
    return g_str_has_prefix(name, "refs/") && !g_str_has_suffix(name, "/") &&
           !g_str_has_suffix(name, ".") && !g_str_has_suffix(name, ".lock");
}

static gboolean starts_with_id(const char *text, gsize id_length)
{
    return strspn(text, "0123456789abcdef") == id_length &&
           (!text[id_length] || g_ascii_isspace(text[id_length]));
}

char *refs_parse_id(const char *text, gsize id_length)
{
    return starts_with_id(text, id_length) && strspn(text, "0") < id_length
               ? g_strndup(text, id_length)
               : NULL;
}

/* Returns the line at *text, and moves past it; NULL at the end. */
static char *take_line(const char **text)
{
    if (!**text)
        return NULL;
    const char *start = *text, *end = strchrnul(start, '\n');
    *text = *end ? end + 1 : end;
    return g_strndup(start, (gsize)(end - start));
}

void refs_parse_list(Refs *refs, const char *text, gsize id_length)
{
    for (char *line; (line = take_line(&text)); g_free(line)) {
        g_autofree char *id = refs_parse_id(line, id_length);
        if (id && line[id_length] && refs_is_name(line + id_length + 1))
            g_tree_insert(refs, g_strdup(line + id_length + 1), g_steal_pointer(&id));
    }
}

static void log_entry_free(gpointer data)
{
    LogEntry *entry = data;
    g_free(entry->before);
    g_free(entry->after);
    g_free(entry->stamp);
    g_free(entry->message);
    g_free(entry);
}

static char *blank_controls(char *text)
{
    for (char *at = text; *at; at++)
        if (g_ascii_iscntrl(*at))
            *at = ' ';
    return text;
}

GPtrArray *refs_parse_log(const char *text, gsize id_length)
{
    GPtrArray *log = g_ptr_array_new_with_free_func(log_entry_free);
    g_autoptr(GRegex) shape =
        g_regex_new("^\\w+ (\\w+) ([^<>\t]*<[^<>\t]*> \\d{1,18} [-+]\\d{4})(?:\t|$)(.*)",
                    G_REGEX_RAW | G_REGEX_DOTALL, 0, NULL);
    for (char *line; (line = take_line(&text)); g_free(line)) {
        g_autoptr(GMatchInfo) match = NULL;
        if (!starts_with_id(line, id_length) || !g_regex_match(shape, line, 0, &match))
            continue;
        char *after = refs_parse_id(line + id_length + 1, id_length);
        if (!after)
            continue;
        LogEntry *entry = g_new(LogEntry, 1);
        *entry = (LogEntry){.before = refs_parse_id(line, id_length),
                            .after = after,
                            .stamp = blank_controls(g_match_info_fetch(match, 2)),
                            .message = blank_controls(g_match_info_fetch(match, 3))};
        g_ptr_array_add(log, entry);
    }
    return log;
}

char *refs_format_log(const GPtrArray *log)
{
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < log->len; i++) {
        const LogEntry *entry = log->pdata[i];
        g_autofree char *none = g_strnfill(strlen(entry->after), '0');
        g_string_append_printf(text, "%s %s %s\t%s\n", entry->before ? entry->before : none,
                               entry->after, entry->stamp, entry->message);
    }
    return g_string_free(text, FALSE);
}
