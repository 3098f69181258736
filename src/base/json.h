/* JSON files of the store, and JSON for reports.
 *
 * File names need not be UTF-8, so there are two ways to hold one: json_bytes() loses nothing and
 * is for the store; json_text() is for people and reports. */
#pragma once

#include <glib.h>
#include <jansson.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

enum {
    JSON_FORMAT_VERSION = 1
};

/* NULL if the file is missing, damaged or of another version. */
json_t *json_read(const char *path);

/* Adds "version" to the JSON object and replaces the file. */
gboolean json_write(const char *path, json_t *object, GError **error);

/* These two lock a file and rewrite it in place. They are for files that every run writes, where
 * making a new file would be too slow. Both fail with errno. */
int json_lock(const char *path);
gboolean json_overwrite(int locked, json_t *object);

/* json_read() of a file that json_lock() guards, for a caller that does not hold its lock. */
json_t *json_read_locked(const char *path);

/* Free the result with g_free(). */
char *json_format(const json_t *value, size_t flags);

/* JSON null for NULL. */
json_t *json_text(const char *text);
json_t *json_text_array(char *const *texts);

json_t *json_bytes(const char *bytes);
char *json_to_bytes(const json_t *value);
json_t *json_bytes_array(const GPtrArray *strings);
void json_to_bytes_array(const json_t *array, GPtrArray *strings);

/* A string member, or "" if there is none. */
const char *json_get_string(const json_t *object, const char *name);
gint64 json_get_integer(const json_t *object, const char *name);
gboolean json_get_boolean(const json_t *object, const char *name);

/* Whether an array holds this string. */
gboolean json_array_has(const json_t *array, const char *text);
