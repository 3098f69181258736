/* Finds and reads the files in which other tools keep their settings. */
#pragma once

#include "base/json.h"
#include "policy/policy.h"

/* The host path that "~/REST", "$VARIABLE[/REST]" or "$CONFIG/REST" stands for, the last being in
 * the user's XDG config directory. Any other relative `place` lies in `root`. NULL if the variable
 * or `root` is not set. */
char *tool_files_expand(const char *place, const char *root);

/* The first of a preset group's `root` places that is set, if it is a directory. */
char *tool_files_find_root(const char *group);

/* The first file that exists of `places`, which are separated by "|". A variable that names the
 * file may be relative, or be /dev/null for none at all. */
char *tool_files_find(const char *places, const char *root);

/* The working directory on the host and each one above it, the nearest first. */
GPtrArray *tool_files_list_dirs(const Policy *policy);

/* Whether one of a group's `checkout_files` is in the working directory, or above it in the
 * checkout. */
gboolean tool_files_in_checkout(const Policy *policy, const char *group);

/* The text of a small regular file, without a byte order mark. It never waits for a pipe. */
char *tool_files_read_text(const char *path, GError **error);

/* `format` is "toml", "yaml", "xml", "ini" (pip's), "npmrc", "yarnrc" (Yarn 1's) or "env" (go's).
 */
json_t *tool_files_parse(const char *format, const char *text, GError **error);
json_t *tool_files_read(const char *format, const char *path, GError **error);
char *tool_files_format(const char *format, json_t *settings);
