#include "share/tool.h"

#include <fnmatch.h>
#include <string.h>

#include "base/path.h"
#include "base/text.h"
#include "policy/presets.h"

#define TOOL_PREFIX "tool "
#define FAMILY_PREFIX "family "

gboolean tool_says(const char *tool, const char *key, const char *value)
{
    g_autofree char *text = presets_text(tool, key);
    return g_strcmp0(text, value) == 0;
}

gboolean tool_is(const char *tool, const char *key)
{
    return tool_says(tool, key, "true");
}

gboolean tool_lists(const char *tool, const char *key, const char *text)
{
    g_auto(GStrv) globs = presets_list(tool, key);
    return text_matches_any(text, globs);
}

StepKind tool_kind(const char *tool)
{
    static const char *const names[STEP_KINDS] = {"", "build", "configure", "dependencies",
                                                  "cache"};
    for (StepKind kind = STEP_BUILD; kind < STEP_KINDS; kind++)
        if (tool_says(tool, "kind", names[kind]))
            return kind;
    return STEP_OTHER;
}

static gboolean starts_with(const char *command, const char *program)
{
    g_autofree char *first = g_strndup(command, strcspn(command, " "));
    return fnmatch(first, path_name(program), 0) == 0;
}

/* Options may come before a command's further words. */
static gboolean match(const char *tool, const char *command, char *const *argv, GPtrArray *rest,
                      guint *leading)
{
    if (!starts_with(command, *argv++))
        return FALSE;
    g_auto(GStrv) words = g_strsplit(command, " ", -1);
    g_ptr_array_set_size(rest, 0);
    for (char **word = words + 1; *word; word++) {
        while (*argv && **argv == '-' && **word != '-') {
            gboolean has_value = argv[1] && presets_list_has(tool, "with_value", *argv);
            g_ptr_array_add(rest, *argv++);
            if (has_value)
                g_ptr_array_add(rest, *argv++);
        }
        if (g_str_equal(*word, "$"))
            return !*argv;
        if (g_strcmp0(*argv++, *word) != 0)
            return FALSE;
    }
    *leading = rest->len;
    for (; *argv; argv++)
        g_ptr_array_add(rest, *argv);
    return TRUE;
}

char *tool_find(char *const *argv, char **name, GPtrArray *rest, guint *leading)
{
    g_auto(GStrv) groups = presets_groups();
    for (char **group = groups; *group; group++) {
        g_auto(GStrv) commands =
            g_str_has_prefix(*group, TOOL_PREFIX) ? presets_list(*group, "commands") : NULL;
        for (char **command = commands; command && *command; command++) {
            if (!match(*group, *command, argv, rest, leading))
                continue;
            const char *words = g_str_has_suffix(*command, "$") ? "" : strchr(*command, ' ');
            *name = g_strconcat(path_name(argv[0]), words, NULL);
            return g_strdup(*group);
        }
    }
    return NULL;
}

/* An interpreter is no tool, whatever module it may be asked to run. */
static gboolean is_among(const char *tool, GHashTable *programs)
{
    g_auto(GStrv) commands = presets_list(tool, "commands");
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, programs);
    for (gpointer program; g_hash_table_iter_next(&iter, &program, NULL);)
        for (char **command = commands; *command; command++)
            if (!strstr(*command, " -m ") && starts_with(*command, program))
                return TRUE;
    return FALSE;
}

GPtrArray *tools_among(GHashTable *programs)
{
    GPtrArray *tools = strings_new();
    g_auto(GStrv) groups = presets_groups();
    for (char **group = groups; programs && *group; group++)
        if (g_str_has_prefix(*group, TOOL_PREFIX) && is_among(*group, programs))
            g_ptr_array_add(tools, g_strdup(*group));
    return tools;
}

GPtrArray *tools_with_caches(void)
{
    GPtrArray *tools = strings_new();
    g_auto(GStrv) groups = presets_groups();
    for (char **group = groups; *group; group++)
        if (g_str_has_prefix(*group, TOOL_PREFIX) && tool_says(*group, "kind", "cache"))
            g_ptr_array_add(tools, g_strdup(*group));
    return tools;
}

char *const *files_list(FileList list)
{
    static const char *const keys[FILES_LISTS] = {"logs",
                                                  "log_directories",
                                                  "secrets",
                                                  "notes",
                                                  "dependency_files",
                                                  "volatile",
                                                  "harmless",
                                                  "manifests",
                                                  "compiled_sources",
                                                  "objects",
                                                  "litter"};
    static GStrv lists[FILES_LISTS];
    if (g_once_init_enter(&lists[list]))
        g_once_init_leave(&lists[list], presets_list("steps", keys[list]));
    return lists[list];
}

/* This runs for every file of a tree, so it first compares last letters, which rules out most
 * globs. */
gboolean files_have(FileList list, const char *path)
{
    const char *name = path_name(path);
    if (!*name)
        return FALSE;
    char last = name[strlen(name) - 1];
    for (char *const *glob = files_list(list); *glob; glob++) {
        char end = (*glob)[strlen(*glob) - 1];
        if ((end == last || end == '*' || end == '?') && fnmatch(*glob, name, 0) == 0)
            return TRUE;
    }
    return FALSE;
}

gboolean files_have_above(FileList list, const char *path)
{
    g_autofree char *rest = g_strdup(path);
    for (char *slash = rest + strlen(rest); slash; slash = strrchr(rest, '/')) {
        *slash = '\0';
        if (files_have(list, rest))
            return TRUE;
    }
    return FALSE;
}

gboolean output_is_log(const Entry *entry)
{
    return entry_is_output(entry) &&
           ((entry_is_file(entry) && files_have(FILES_LOGS, entry->path)) ||
            (!entry_is_replaceable(entry) && files_have_above(FILES_LOG_DIRECTORIES, entry->path)));
}

gboolean output_is_private(const Entry *entry)
{
    return output_is_log(entry) ||
           (entry_is_output(entry) && entry_is_file(entry) && !entry_is_replaceable(entry) &&
            (files_have(FILES_SECRETS, entry->path) ||
             (entry->kind != ENTRY_SYMLINK && !(entry_mode(entry) & (S_IRWXG | S_IRWXO)))));
}

gboolean output_is_note(const Entry *entry)
{
    return entry_is_file(entry) && entry->role == ROLE_INTERMEDIATE &&
           files_have(FILES_NOTES, entry->path);
}

gboolean output_is_dependencies(const Entry *entry)
{
    return entry_is_directory(entry) && entry->role == ROLE_INTERMEDIATE &&
           entry_has(entry, FLAG_BUILD_DIR);
}

gboolean output_is_thing(const Entry *entry)
{
    return entry_is_output(entry) &&
           (entry_is_file(entry) || entry_has(entry, FLAG_UNIT) || output_is_dependencies(entry));
}

char *family_of(const char *directory)
{
    g_auto(GStrv) groups = presets_groups();
    for (char **group = groups; *group; group++)
        if (g_str_has_prefix(*group, FAMILY_PREFIX) &&
            tool_lists(*group, "directories", path_name(directory)))
            return g_strdup(*group + strlen(FAMILY_PREFIX));
    return g_strdup("");
}

char *family_line(const char *family)
{
    return cache_line(FAMILY_PREFIX, family);
}

char *cache_line(const char *tool, const char *place)
{
    g_autofree char *text = g_strjoin("\n", tool, place, NULL);
    return hash_text_to_id(text);
}

gboolean text_asks_for_native(const char *text, gsize size)
{
    g_auto(GStrv) flags = presets_list("remote", "native_flags");
    for (char **flag = flags; *flag; flag++)
        if (memmem(text, size, *flag, strlen(*flag)))
            return TRUE;
    return FALSE;
}
