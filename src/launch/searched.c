/* Clues in what the user gave the command: directories in which a tool is told to search. A tool
 * passes over a missing one without a word, and may then take the system's library. */
#include "launch/clues.h"

#include <string.h>

#include "base/text.h"
#include "policy/presets.h"

/* A package's files lie around its "pkgconfig" directory, so the clue is their prefix. */
static void cut_to_prefix(char *path)
{
    char *lib = g_strrstr(path, "/lib"), *share = g_strrstr(path, "/share/");
    if (strstr(path, "/pkgconfig") && (share || lib))
        *(share && (!lib || share > lib) ? share : lib) = '\0';
}

static void read_word(Clues *clues, const char *word, const char *variable)
{
    const char *slash = strchr(word, '/');
    g_auto(GStrv) options = slash && *word == '-' ? presets_list("hints", "search_options") : NULL;
    if (!slash || (*word == '-' ? !text_matches_any(word, options) : !variable))
        return;
    g_auto(GStrv) paths = g_strsplit_set(*word == '-' ? slash : word, ":;", -1);
    for (char **path = paths; *path; path++) {
        cut_to_prefix(*path);
        if (**path == '/')
            clues_add(clues, CLUE_SEARCH, *path, variable);
    }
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
