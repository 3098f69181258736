#include "launch/named_paths.h"

#include <string.h>

#include "base/path.h"
#include "base/text.h"
#include "policy/environment.h"
#include "policy/rules.h"

enum {
    MAX_PATHS = 64
};

static void add_path(GPtrArray *paths, const char *text)
{
    if (text && *text == '/' && text[1] != '/' && paths->len < MAX_PATHS)
        g_ptr_array_add(paths, g_canonicalize_filename(text, "/"));
}

/* "/x", "-o/x", "--prefix=/x", "PREFIX=/x" and ">/x" all name /x. */
static void add_word(GPtrArray *paths, const char *word)
{
    const char *slash = strchr(word, '/');
    if (slash && (slash == word || strchr("=>", slash[-1]) || (*word == '-' && slash == word + 2)))
        add_path(paths, slash);
}

static void add_script(GPtrArray *paths, const char *script)
{
    g_auto(GStrv) words = g_strsplit_set(script, " \t\n;&|()<'\"", -1);
    for (char **word = words; *word; word++)
        add_word(paths, *word);
}

GPtrArray *named_paths_list(const Task *task)
{
    GPtrArray *paths = strings_new();
    for (char *const *word = task->argv + 1; *word; word++) {
        gboolean is_script = *word[-1] == '-' && word[-1][1] != '-' && strchr(*word, ' ') &&
                             g_str_has_suffix(word[-1], "c");
        if (g_str_has_prefix(*word, "../")) {
            g_autofree char *dir = path_join(task->policy->checkout, task->policy->directory);
            g_autofree char *path = path_join(dir, *word);
            add_path(paths, path);
        }
        (is_script ? add_script : add_word)(paths, *word);
    }
    add_path(paths, environment_get(task->policy, "DESTDIR"));
    add_path(paths, environment_get(task->policy, "PREFIX"));
    return paths;
}

GPtrArray *named_paths_list_private(const Task *task)
{
    g_autoptr(GPtrArray) all = named_paths_list(task);
    GPtrArray *paths = strings_new();
    for (guint i = 0; i < all->len; i++) {
        const char *path = all->pdata[i];
        const Rule *rule = rules_find(task->policy->rules, path);
        guint uses = 0;
        for (guint j = 0; j < all->len; j++)
            uses += path_below(all->pdata[j], path) || path_below(path, all->pdata[j]);
        if (rule && rule->kind == RULE_SCRATCH && uses == 1)
            g_ptr_array_add(paths, g_strdup(path));
    }
    return paths;
}
