#include "launch/clues.h"

#include <string.h>

#include "base/path.h"
#include "base/text.h"
#include "policy/environment.h"
#include "policy/presets.h"

enum {
    MAX_CLUES = 256 /* for the messages, and again for the build files */
};

static void clue_free(gpointer data)
{
    Clue *clue = data;
    g_free(clue->text);
    g_free(clue->file);
    g_free(clue);
}

Clues clues_new(const Task *task)
{
    const Policy *policy = task->policy;
    g_autofree char *root =
        task->view.root ? path_join(task->view.root, "workspace") : g_strdup(policy->checkout);
    Clues clues = {.task = task,
                   .workspace = open(root, O_PATH | O_DIRECTORY | O_CLOEXEC),
                   .list = g_ptr_array_new_with_free_func(clue_free),
                   .directories = strings_new()};
    g_autofree char *start = path_join(policy->workspace, policy->directory);
    for (char *const *word = task->argv; word[0] && word[1]; word++) {
        if (!g_strv_contains((const char *const[]){"-C", "--build", "--install", NULL}, *word))
            continue;
        g_autofree char *dir = g_canonicalize_filename(word[1], start);
        if (path_below(dir, policy->workspace))
            strings_add_once(clues.directories, path_below(dir, policy->workspace));
    }
    strings_add_once(clues.directories, policy->directory);
    return clues;
}

void clues_clear(Clues *clues)
{
    fd_close(&clues->workspace);
    g_ptr_array_unref(clues->list);
    g_ptr_array_unref(clues->directories);
    g_clear_pointer(&clues->variables, g_hash_table_unref);
}

void clues_add(Clues *clues, ClueKind kind, const char *text, const char *file)
{
    guint alike = 0;
    for (guint i = 0; i < clues->list->len; i++) {
        const Clue *clue = clues->list->pdata[i];
        alike += !clue->file == !file;
        if (clue->kind == kind && g_str_equal(clue->text, text) && !g_strcmp0(clue->file, file))
            return;
    }
    /* Two slashes start the rest of a URL. */
    if (alike >= MAX_CLUES || !*text || g_str_has_prefix(text, "//"))
        return;
    Clue *clue = g_new(Clue, 1);
    *clue = (Clue){.kind = kind, .text = g_strdup(text), .file = g_strdup(file)};
    g_ptr_array_add(clues->list, clue);
}

static gboolean is_assigned_in(char *const *argv, const char *name)
{
    for (; *argv; argv++)
        for (const char *at = *argv; (at = strstr(at, name)); at++)
            if (at[strlen(name)] == '=' && (at == *argv || at[-1] == ' '))
                return TRUE;
    return FALSE;
}

static GHashTable *list_host_variables(void)
{
    GHashTable *names = string_set_new();
    for (char **entry = environ; *entry; entry++) {
        const char *equals = strchr(*entry, '=');
        if (equals && equals[1])
            g_hash_table_add(names, g_strndup(*entry, (gsize)(equals - *entry)));
    }
    return names;
}

gboolean clues_is_withheld(Clues *clues, const char *name)
{
    if (!clues->variables)
        clues->variables = list_host_variables();
    if (!g_hash_table_contains(clues->variables, name))
        return FALSE;
    const Task *task = clues->task;
    if (!environment_get(task->policy, name) && !is_assigned_in(task->argv, name)) {
        g_auto(GStrv) session = presets_list("hints", "session");
        if (!text_matches_any(name, session))
            return TRUE;
    }
    g_hash_table_remove(clues->variables, name);
    return FALSE;
}

const char *clues_next_name(const char **cursor, GString *name)
{
    const char *start = *cursor;
    while (*start && !g_ascii_isalnum(*start) && *start != '_')
        start++;
    const char *end = start;
    while (g_ascii_isalnum(*end) || *end == '_')
        end++;
    g_string_append_len(g_string_truncate(name, 0), start, end - start);
    *cursor = end;
    return *start ? start : NULL;
}
