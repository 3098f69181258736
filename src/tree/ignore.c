#include "tree/ignore.h"

#include <string.h>

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"

/* The root of the innermost repository above `path`. `roots` remembers it for each directory. */
static const char *find_repository(const Checkout *checkout, GHashTable *roots, const char *path)
{
    g_autofree char *dir = path_parent(path);
    const char *found = *dir ? g_hash_table_lookup(roots, dir) : "";
    if (found)
        return found;

    g_autofree char *host = path_join(checkout->root, dir);
    g_autoptr(Checkout) nested = checkout_open(host);
    found = nested ? dir : find_repository(checkout, roots, dir);
    g_hash_table_insert(roots, g_steal_pointer(&dir), (char *)found);
    return found;
}

static gboolean ask(const Checkout *checkout, const char *workspace, const char *prefix,
                    const GString *question, GHashTable *ignored, GError **error)
{
    g_autofree char *host = path_join(checkout->root, prefix);
    g_autofree char *work_tree = path_join(workspace, prefix);
    g_autoptr(Checkout) nested = *prefix ? checkout_open(host) : NULL;
    g_autoptr(Git) git = checkout_start_git(nested ? nested : checkout, work_tree,
                                            GIT_ARGS("check-ignore", "-z", "--stdin", "--no-index"),
                                            question, error);
    g_autoptr(GBytes) answer = git ? git_wait(git, 1, error) : NULL;
    if (!answer)
        return FALSE;
    for (const char *field = NULL; (field = git_next_field(answer, field));)
        g_hash_table_add(ignored, path_join(prefix, field + strlen("./")));
    return TRUE;
}

static void question_free(gpointer question)
{
    g_string_free(question, TRUE);
}

static gboolean is_jujutsus(const char *path)
{
    g_autofree char *enclosed = g_strconcat("/", path, "/", NULL);
    return strstr(enclosed, "/" JUJUTSU_DIR "/") != NULL;
}

GHashTable *ignore_match(const Checkout *checkout, const char *workspace, const GPtrArray *paths,
                         GError **error)
{
    g_autoptr(GHashTable) roots = string_set_new();
    g_autoptr(GHashTable) questions =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, question_free);
    for (guint i = 0; i < paths->len; i++) {
        const char *prefix = find_repository(checkout, roots, paths->pdata[i]);
        GString *question = g_hash_table_lookup(questions, prefix);
        if (!question)
            g_hash_table_insert(questions, (char *)prefix, question = g_string_new(NULL));
        /* "./" keeps a leading colon from being read as pathspec magic. */
        g_string_append_printf(question, "./%s%c", path_below(paths->pdata[i], prefix), 0);
    }

    g_autoptr(GHashTable) ignored = string_set_new();
    for (guint i = 0; i < paths->len; i++)
        if (is_jujutsus(paths->pdata[i]))
            g_hash_table_add(ignored, g_strdup(paths->pdata[i]));
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, questions);
    for (gpointer prefix, question; g_hash_table_iter_next(&iter, &prefix, &question);)
        if (!ask(checkout, workspace, prefix, question, ignored, error))
            return NULL;
    return g_steal_pointer(&ignored);
}

GPtrArray *ignore_list(const Checkout *checkout, GError **error)
{
    g_autoptr(GBytes) listing = checkout_run_git(
        checkout, GIT_ARGS("ls-files", "-z", "-o", "-i", "--exclude-standard", "--directory"), 0,
        error);
    if (!listing)
        return NULL;
    GPtrArray *paths = strings_new();
    for (const char *field = NULL; (field = git_next_field(listing, field));)
        g_ptr_array_add(paths, g_strndup(field, strlen(field) - !!g_str_has_suffix(field, "/")));
    return paths;
}

gboolean ignore_is_rule_file(const char *path)
{
    return g_ascii_strcasecmp(path_name(path), ".gitignore") == 0;
}
