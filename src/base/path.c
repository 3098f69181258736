#include "base/path.h"

#include <fnmatch.h>
#include <string.h>

static int rank(char c)
{
    return c == '/' ? 1 : c ? (guchar)c + 1 : 0;
}

int path_compare(const char *a, const char *b)
{
    for (; *a && *a == *b; a++)
        b++;
    return rank(*a) - rank(*b);
}

const char *path_below(const char *path, const char *dir)
{
    gsize length = strlen(dir);
    if (strncmp(path, dir, length) != 0)
        return NULL;
    if (length == 0 || dir[length - 1] == '/' || !path[length])
        return path + length;
    return path[length] == '/' ? path + length + 1 : NULL;
}

gboolean path_below_any(const char *path, const GPtrArray *dirs)
{
    for (guint i = 0; i < dirs->len; i++)
        if (path_below(path, dirs->pdata[i]))
            return TRUE;
    return FALSE;
}

char *path_join(const char *dir, const char *name)
{
    gboolean slash = *dir && *name && !g_str_has_suffix(dir, "/");
    return g_strconcat(dir, slash ? "/" : "", name, NULL);
}

char *path_parent(const char *path)
{
    const char *slash = strrchr(path, '/');
    return g_strndup(path, !slash ? 0 : slash == path ? 1 : (gsize)(slash - path));
}

const char *path_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

char *path_rebase(const char *path, const char *from, const char *to)
{
    const char *rest = path_below(path, from);
    return rest ? path_join(to, rest) : NULL;
}

gboolean path_has_git(const char *path)
{
    for (const char *dot = path; (dot = strchr(dot, '.')); dot++)
        if ((dot == path || dot[-1] == '/') && g_ascii_strncasecmp(dot, ".git", 4) == 0 &&
            (!dot[4] || dot[4] == '/'))
            return TRUE;
    return FALSE;
}

gboolean path_matches(const char *glob, const char *path)
{
    g_auto(GStrv) patterns = g_strsplit(glob, "/", -1);
    g_auto(GStrv) parts = g_strsplit(path, "/", -1);
    char **pattern = patterns, **part = parts, **retry_pattern = NULL, **retry_part = NULL;

    while (*pattern) {
        if (g_str_equal(*pattern, "**")) {
            retry_pattern = ++pattern;
            retry_part = part;
        } else if (*part && fnmatch(*pattern, *part, 0) == 0) {
            pattern++;
            part++;
        } else if (retry_part && *retry_part) {
            pattern = retry_pattern;
            part = ++retry_part;
        } else {
            return FALSE;
        }
    }
    return TRUE;
}
