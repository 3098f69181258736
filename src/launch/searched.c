/* Clues in what the user gave the command: directories in which a tool is told to search. A tool
 * passes over a missing one without a word, and may then take the system's library. */
#include "launch/clues.h"

#include <string.h>

#include "base/path.h"
#include "base/text.h"
#include "policy/presets.h"

/* A package's files lie around its "pkgconfig" directory, so the clue is their prefix. ~/.local
 * holds much else, so there the clues are the headers and the libraries. */
static void add_path(Clues *clues, const char *path, const char *variable)
{
    g_autofree char *prefix = NULL;
    for (const char *const *dir = (const char *const[]){"/lib/", "/lib64/", "/share/", NULL};
         *dir && !prefix && strstr(path, "/pkgconfig"); dir++)
        if (g_strrstr(path, *dir))
            prefix = g_strndup(path, (gsize)(g_strrstr(path, *dir) - path));
    if (!prefix || !g_str_has_suffix(prefix, "/.local")) {
        clues_add(clues, CLUE_SEARCH, prefix ? prefix : path, variable);
        return;
    }
    g_autofree char *headers = path_join(prefix, "include");
    g_autofree char *libraries = path_join(prefix, "lib");
    clues_add(clues, CLUE_SEARCH, headers, variable);
    clues_add(clues, CLUE_SEARCH, path_below(path, libraries) ? libraries : path, variable);
}

static void read_word(Clues *clues, const char *word, const char *variable)
{
    const char *slash = strchr(word, '/');
    g_auto(GStrv) options = slash && *word == '-' ? presets_list("hints", "search_options") : NULL;
    if (!slash || (*word == '-' ? !text_matches_any(word, options) : !variable))
        return;
    g_auto(GStrv) paths = g_strsplit_set(*word == '-' ? slash : word, ":;", -1);
    for (char **path = paths; *path; path++)
        if (**path == '/')
            add_path(clues, *path, variable);
}

static void read_variable(Clues *clues, const char *name, const char *value)
{
    g_auto(GStrv) names = presets_list("hints", "search_variables");
    if (!text_matches_any(name, names))
        return;
    g_auto(GStrv) words = g_strsplit(value, " ", -1);
    for (char **word = words; *word; word++)
        read_word(clues, *word, name);
}

void clues_read_searched(Clues *clues)
{
    const Task *task = clues->task;
    for (char *const *word = task->argv + 1; *word; word++) {
        const char *equals = **word == '-' || !strchr(*word, '/') ? NULL : strchr(*word, '=');
        g_autofree char *name = equals ? g_strndup(*word, (gsize)(equals - *word)) : NULL;
        if (name)
            read_variable(clues, name, equals + 1);
        else
            read_word(clues, *word, NULL);
    }
    for (guint i = 0; i < task->policy->variables->len; i++) {
        const Variable *variable = task->policy->variables->pdata[i];
        if (strchr(variable->value, '/') && (variable->asked || g_getenv(variable->name)))
            read_variable(clues, variable->name, variable->value);
    }
}
