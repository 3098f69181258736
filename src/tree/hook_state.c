#include "tree/hook_state.h"

#include <stdlib.h>
#include <string.h>

#include "base/path.h"
#include "base/text.h"

gboolean hook_state_is_committing(void)
{
    return g_getenv("GIT_INDEX_FILE") != NULL;
}

/* An index in a git directory is that repository's. One elsewhere goes with the repository that
 * git would work on. */
static gboolean owns_index(const char *root, const char *git_dir, const char *index_dir)
{
    g_autofree char *head = path_join(index_dir, "HEAD");
    if (g_file_test(head, G_FILE_TEST_EXISTS))
        return g_str_equal(index_dir, git_dir);
    const char *named = g_getenv("GIT_DIR");
    g_autofree char *dir = realpath(named ? named : ".", NULL);
    return dir && (named ? g_str_equal(dir, git_dir) : path_below(dir, root) != NULL);
}

char *hook_state_find_index(const char *root, const char *git_dir)
{
    const char *value = g_getenv("GIT_INDEX_FILE");
    if (!value || !*value)
        return NULL;
    /* git reads a relative path from the top of the work tree. */
    g_autofree char *typed = g_path_is_absolute(value) ? g_strdup(value) : path_join(root, value);
    g_autofree char *parent = g_path_get_dirname(typed);
    g_autofree char *dir = realpath(parent, NULL);
    if (!dir || !owns_index(root, git_dir, dir))
        return NULL;
    gboolean is_usual = g_str_equal(dir, git_dir) && g_str_equal(path_name(typed), "index");
    return is_usual ? NULL : path_join(dir, path_name(typed));
}

/* Takes the next path off a list with colons between them. One in double quotes has C's escapes. */
static char *take_path(const char **list)
{
    const char *start = *list, *end = start;
    gboolean quoted = *start == '"';
    if (quoted)
        for (end = ++start; *end && *end != '"';)
            end += *end == '\\' && end[1] ? 2 : 1;
    const char *colon = strchrnul(end, ':');
    *list = *colon ? colon + 1 : colon;
    g_autofree char *text = g_strndup(start, (gsize)((quoted ? end : colon) - start));
    return quoted ? g_strcompress(text) : g_steal_pointer(&text);
}

GPtrArray *hook_state_find_objects(const char *common_dir)
{
    GPtrArray *dirs = strings_new();
    const char *value = g_getenv("GIT_OBJECT_DIRECTORY");
    if (!value)
        value = g_getenv("GIT_QUARANTINE_PATH");
    if (!value)
        return dirs;
    g_autofree char *quarantine = realpath(value, NULL);
    g_autofree char *typed = path_join(common_dir, "objects");
    g_autofree char *own = realpath(typed, NULL);
    if (!quarantine || !own || !path_below(quarantine, own) || g_str_equal(quarantine, own))
        return dirs;
    strings_add_once(dirs, quarantine);
    for (const char *list = g_getenv("GIT_ALTERNATE_OBJECT_DIRECTORIES"); list && *list;) {
        g_autofree char *path = take_path(&list);
        g_autofree char *dir = realpath(path, NULL);
        if (dir && !g_str_equal(dir, own) && g_str_equal(path_name(dir), "objects"))
            strings_add_once(dirs, dir);
    }
    return dirs;
}
