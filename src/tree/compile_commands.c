#include "tree/compile_commands.h"

#include <string.h>

/* Escapes a path for use in a JSON string; with `for_shell`, also as part of one word of a command
 * line. */
static char *escape(const char *path, gboolean for_shell)
{
    GString *text = g_string_new(NULL);
    for (const char *at = path; *at; at++) {
        if (for_shell && strchr(" \t\n\"'\\$`&|;<>()*?[]#~", *at))
            g_string_append(text, "\\\\");
        if ((guchar)*at < ' ' || *at == '"' || *at == '\\')
            g_string_append_printf(text, "\\u%04x", (guint)*at);
        else
            g_string_append_c(text, *at);
    }
    return g_string_free(text, FALSE);
}

static gsize match(const char *at, const char *prefix)
{
    return g_str_has_prefix(at, prefix) && strchr("/\"\\' =:,;", at[strlen(prefix)])
               ? strlen(prefix)
               : 0;
}

/* If `at` starts with a path to move, appends its new start and returns the old one's length. */
static gsize move_path(GString *out, const char *at, const Relocation *list, gboolean for_shell)
{
    const Relocation *best = NULL;
    gsize length = 0;
    for (; list->from; list++) {
        g_autofree char *escaped = escape(list->from, for_shell);
        gsize found = MAX(match(at, escaped), match(at, list->from));
        if (found > length) {
            best = list;
            length = found;
        }
    }
    g_autofree char *to = best ? escape(best->to, for_shell) : NULL;
    if (to)
        g_string_append(out, to);
    return length;
}

/* The text is not parsed: a kernel's database would take several times its size in memory. */
GString *compile_commands_map(const char *text, const Relocation *list)
{
    GString *out = g_string_new(NULL);
    gboolean in_string = FALSE, in_command = FALSE, after_key = FALSE, in_path = FALSE;
    for (const char *at = text; *at;) {
        gsize length =
            in_string && !in_path && *at == '/' ? move_path(out, at, list, in_command) : 0;
        if (*at == '"' && (in_string = !in_string)) {
            in_command = after_key;
            after_key = !in_command && g_str_has_prefix(at, "\"command\"") &&
                        at[9 + strspn(at + 9, " \t\r\n")] == ':';
        }
        in_path = *at == '/' || (in_path && !strchr("\"' =:,;", *at));
        if (!length) {
            length = *at == '\\' && at[1] ? 2 : 1;
            g_string_append_len(out, at, (gssize)length);
        }
        at += length;
    }
    return out;
}
