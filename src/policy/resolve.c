#include "policy/resolve.h"

#include <fnmatch.h>
#include <string.h>

#include "base/dir.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"

static void hop_free(gpointer data)
{
    Hop *hop = data;
    g_free(hop->path);
    g_free(hop->text);
    g_free(hop->target);
    g_free(hop);
}

static char *walk(Resolved *resolved, const char *from, const char *path, gboolean typed);

/* Takes over `path`, and returns where it leads. */
static char *follow(Resolved *resolved, char *path)
{
    char *text = resolved->failure ? NULL : file_read_link_at(AT_FDCWD, path);
    if (!text) {
        if (!resolved->failure && errno != EINVAL)
            resolved->failure = errno;
        return path;
    }
    Hop *hop = g_new(Hop, 1);
    *hop = (Hop){path, text, NULL};
    g_ptr_array_add(resolved->hops, hop);
    if (resolved->hops->len >= PATH_MAX_HOPS)
        resolved->failure = ELOOP;
    g_autofree char *parent = path_parent(path);
    hop->target = walk(resolved, parent, text, FALSE);
    return g_strdup(hop->target);
}

static char *walk(Resolved *resolved, const char *from, const char *path, gboolean typed)
{
    char *at = g_strdup(g_path_is_absolute(path) ? "/" : from);
    int since_link = -1; /* parts that ".." can undo before it reaches a symlink */
    g_auto(GStrv) parts = g_strsplit(path, "/", -1);
    for (char **part = parts; *part; part++) {
        if ((g_str_equal(*part, ".") || g_str_equal(*part, "..")) && !resolved->failure &&
            !g_file_test(at, G_FILE_TEST_IS_DIR))
            resolved->failure = ENOTDIR;
        if (!**part || g_str_equal(*part, "."))
            continue;
        g_autofree char *previous = at;
        if (g_str_equal(*part, "..")) {
            at = path_parent(previous);
            resolved->climbs |= typed && since_link == 0;
            since_link -= since_link > 0;
            continue;
        }
        guint hops = resolved->hops->len;
        at = follow(resolved, path_join(previous, *part));
        since_link = resolved->hops->len > hops ? 0 : since_link + (since_link >= 0);
    }
    return at;
}

Resolved *resolve_path(const char *path)
{
    Resolved *resolved = g_new0(Resolved, 1);
    resolved->hops = g_ptr_array_new_with_free_func(hop_free);
    resolved->path = walk(resolved, "/", path, TRUE);
    if (!resolved->failure || !strstr(path, "/.."))
        return resolved;

    /* "missing/../link" leads back to a path that exists. */
    Resolved *again = resolve_path(resolved->path);
    again->climbs = resolved->climbs;
    again->failure = resolved->failure;
    resolved_free(resolved);
    return again;
}

void resolved_free(Resolved *resolved)
{
    g_free(resolved->path);
    g_ptr_array_unref(resolved->hops);
    g_free(resolved);
}

char *resolve_to_path(const char *path)
{
    g_autoptr(Resolved) resolved = resolve_path(path);
    return g_steal_pointer(&resolved->path);
}

char *resolve_parent(const char *path)
{
    g_autofree char *name = g_path_get_basename(path);
    g_autofree char *parent = g_strndup(path, (gsize)(g_strrstr(path, name) - path));
    g_autofree char *dir = resolve_to_path(parent);
    return g_canonicalize_filename(name, dir);
}

/* access() sets capabilities aside, unless the user is root. */
gboolean resolve_is_closed(const char *path)
{
    return access(path, F_OK) < 0 && errno == EACCES;
}

gboolean glob_has_wildcard(const char *text)
{
    return strpbrk(text, "*?[") != NULL;
}

char *glob_escape(const char *text)
{
    GString *glob = g_string_new(NULL);
    for (; *text; text++)
        g_string_append_printf(glob, strchr("*?[\\", *text) ? "\\%c" : "%c", *text);
    return g_string_free(glob, FALSE);
}

static void expand(const char *dir, char *const *parts, GHashTable *seen, GPtrArray *matches)
{
    /* Without this, several "**" would visit a directory once for each way to divide its path. */
    if (!g_hash_table_add(seen, g_strdup_printf("%p %s", (const void *)parts, dir)))
        return;
    if (!*parts) {
        g_ptr_array_add(matches, g_strdup(dir));
        return;
    }
    gboolean any_depth = g_str_equal(*parts, "**");
    if (any_depth || !**parts)
        expand(dir, parts + 1, seen, matches);
    if (!**parts || (any_depth && !parts[1]))
        return;

    auto_fd int fd = open(dir, O_PATH | O_DIRECTORY | O_CLOEXEC);
    g_auto(GStrv) names = fd < 0 ? NULL : dir_list_at(fd, "");
    for (char **name = names; name && *name; name++) {
        g_autofree char *path = path_join(dir, *name);
        struct stat st;
        if (!any_depth && fnmatch(*parts, *name, 0) == 0)
            expand(path, parts + 1, seen, matches);
        else if (any_depth && !g_str_equal(*name, ".git") &&
                 fstatat(fd, *name, &st, AT_SYMLINK_NOFOLLOW) == 0 && S_ISDIR(st.st_mode))
            expand(path, parts, seen, matches);
    }
}

void glob_expand(const char *dir, const char *glob, GPtrArray *matches)
{
    g_auto(GStrv) parts = g_strsplit(glob, "/", -1);
    g_autoptr(GHashTable) seen = string_set_new();
    expand(dir, parts, seen, matches);
}
