#include "base/text.h"

#include <fnmatch.h>
#include <string.h>

char *text_escape(const char *text)
{
    GString *out = g_string_new(NULL);
    while (*text) {
        gunichar c = g_utf8_get_char_validated(text, -1);
        if (g_unichar_validate(c) && g_unichar_isprint(c)) {
            g_string_append_unichar(out, c);
            text = g_utf8_next_char(text);
        } else {
            g_string_append_printf(out, "\\x%02x", (guchar)*text++);
        }
    }
    return g_string_free(out, FALSE);
}

char *text_quote_command(char *const *argv)
{
    static const char plain[] = G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-+=.,:/@%";
    g_autoptr(GPtrArray) words = strings_new();
    for (; *argv; argv++) {
        gboolean bare = **argv && !(*argv)[strspn(*argv, plain)];
        g_ptr_array_add(words, bare ? g_strdup(*argv) : g_shell_quote(*argv));
    }
    return strings_join(words, " ");
}

char *text_format_size(gint64 bytes)
{
    g_autofree char *text = g_format_size_full((guint64)bytes, G_FORMAT_SIZE_IEC_UNITS);
    return g_utf8_normalize(text, -1, G_NORMALIZE_ALL); /* GLib writes a no-break space */
}

const char *text_plural(guint count)
{
    return count == 1 ? "" : "s";
}

guint text_distance(const char *typed, const char *known)
{
    gsize length = strlen(known);
    g_autofree guint *row = g_new(guint, length + 1);
    for (guint j = 0; j <= length; j++)
        row[j] = j;
    for (; *typed; typed++) {
        guint diagonal = row[0]++;
        for (gsize j = 1; j <= length; j++) {
            guint replaced = diagonal + (*typed != known[j - 1]);
            diagonal = row[j];
            row[j] = MIN(replaced, MIN(row[j], row[j - 1]) + 1);
        }
    }
    return row[length];
}

gboolean text_matches_any(const char *text, char *const *globs)
{
    /* A glob's first letter rules out most texts, at a fraction of fnmatch's cost. */
    for (; globs && *globs; globs++)
        if ((**globs == *text || !g_ascii_isalnum(**globs)) && fnmatch(*globs, text, 0) == 0)
            return TRUE;
    return FALSE;
}

GPtrArray *strings_new(void)
{
    return g_ptr_array_new_with_free_func(g_free);
}

static int compare_strings(gconstpointer a, gconstpointer b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

GPtrArray *strings_copy(const GPtrArray *strings)
{
    GPtrArray *copy = strings_new();
    for (guint i = 0; i < strings->len; i++)
        g_ptr_array_add(copy, g_strdup(strings->pdata[i]));
    return copy;
}

void strings_sort(GPtrArray *strings)
{
    g_ptr_array_sort(strings, compare_strings);
}

gboolean strings_contain(const GPtrArray *strings, const char *text)
{
    for (guint i = 0; i < strings->len; i++)
        if (g_str_equal(strings->pdata[i], text))
            return TRUE;
    return FALSE;
}

void strings_add_once(GPtrArray *strings, const char *text)
{
    if (!strings_contain(strings, text))
        g_ptr_array_add(strings, g_strdup(text));
}

char *strings_join(const GPtrArray *strings, const char *separator)
{
    GString *out = g_string_new(NULL);
    for (guint i = 0; i < strings->len; i++)
        g_string_append(g_string_append(out, i ? separator : ""), strings->pdata[i]);
    return g_string_free(out, FALSE);
}

GHashTable *string_set_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

char *text_name_first(const char *first, guint count)
{
    if (count > 1)
        return g_strdup_printf("'%s' and %u more", first, count - 1);
    return count ? g_strdup_printf("'%s'", first) : NULL;
}

void text_replace(char **text, const char *other)
{
    char *old = *text;
    *text = g_strdup(other);
    g_free(old);
}
