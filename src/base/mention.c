#include "base/mention.h"

#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#define LETTERS G_CSET_a_2_z G_CSET_A_2_Z

static gboolean is_in_name(char c)
{
    return c && (g_ascii_isalnum(c) || (guchar)c > 127 || strchr("._-+~@%", c));
}

gboolean mention_is_plain(const char *text)
{
    while (is_in_name(*text) || *text == '/')
        text++;
    return !*text;
}

static gboolean starts_path(const char *text, const char *at)
{
    const char *word = at;
    while (word > text && (is_in_name(word[-1]) || word[-1] == '/'))
        word--;
    gsize length = (gsize)(at - word);
    if (length == 0) /* after "${DESTDIR}" or "$(prefix)", the path is only a tail */
        return at == text || !strchr(")}", at[-1]);
    if (length == 2 && g_str_has_prefix(word, "//"))
        return word - text >= 5 && g_str_has_prefix(word - 5, "file:");
    return *word == '-' ? strspn(word + 1, LETTERS) == length - 1 : *word == '@' && length == 1;
}

const char *mention_find(const char *text, const char *from, const char *path)
{
    const char *at = strstr(from, path);
    while (at && !starts_path(text, at))
        at = strstr(at + 1, path);
    return at;
}

/* A space may end a path or be part of a name, as in "app copy". Only the filesystem can tell. */
static gboolean ends_name(const char *at, gsize length)
{
    if (is_in_name(at[length]))
        return FALSE;
    for (gsize end = length; at[end] && at[end] != '/' && end - length < NAME_MAX; end++) {
        g_autofree char *longer = g_strndup(at, end + 1);
        if (lstat(longer, &(struct stat){0}) == 0)
            return FALSE;
    }
    return TRUE;
}

void mention_move(char **text, const char *from, const char *to)
{
    const char *done = *text, *at = mention_find(*text, done, from);
    if (!at)
        return;
    GString *moved = g_string_new(NULL);
    for (; at; at = mention_find(*text, MAX(done, at + 1), from)) {
        if (!ends_name(at, strlen(from)))
            continue;
        g_string_append_len(moved, done, at - done);
        g_string_append(moved, to);
        done = at + strlen(from);
    }
    g_string_append(moved, done);
    g_free(*text);
    *text = g_string_free(moved, FALSE);
}
