/* What the presets say of build tools and of their files. A tool is named by its group. */
#pragma once

#include "store/step.h"

/* The tool that a command starts, or NULL. Sets *name to the words that name the tool, and adds all
 * other words of `argv` to `rest`, which does not own them. *leading is how many of those came
 * before the name's last word. */
char *tool_find(char *const *argv, char **name, GPtrArray *rest, guint *leading);

/* The tools to which any of `programs`, a set of paths, belongs. */
GPtrArray *tools_among(GHashTable *programs);
/* The tools whose caches are shared. */
GPtrArray *tools_with_caches(void);

StepKind tool_kind(const char *tool);
gboolean tool_says(const char *tool, const char *key, const char *value);
gboolean tool_is(const char *tool, const char *key);
/* Whether a glob in the tool's list matches. */
gboolean tool_lists(const char *tool, const char *key, const char *text);

typedef enum {
    FILES_LOGS,
    FILES_LOG_DIRECTORIES,
    FILES_SECRETS,
    FILES_NOTES,
    FILES_DEPENDENCY_FILES,
    FILES_VOLATILE,
    FILES_HARMLESS,
    FILES_MANIFESTS,
    FILES_COMPILED_SOURCES,
    FILES_OBJECT_FILES,
    FILES_LITTER,
    FILES_LISTS,
} FileList;

char *const *files_list(FileList list);
/* Whether the last part of `path` is on the list. */
gboolean files_have(FileList list, const char *path);
/* Whether any part of `path` is on the list. */
gboolean files_have_above(FileList list, const char *path);

gboolean output_is_log(const Entry *entry);
/* Whether the output is a log, a secret or a database. */
gboolean output_is_private(const Entry *entry);
gboolean output_is_note(const Entry *entry);
/* Whether the entry is an output file, or an output directory that counts as one file. */
gboolean output_is_thing(const Entry *entry);
gboolean output_is_dependencies(const Entry *entry);

/* The family of a dependency directory, such as "node". */
char *family_of(const char *directory);
char *family_line(const char *family);
char *cache_line(const char *tool, const char *place);

/* Whether text holds -march=native or its like. */
gboolean text_asks_for_native(const char *text, gsize size);
