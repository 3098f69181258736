#include "base/json.h"

#include <string.h>
#include <sys/file.h>

#include "base/file.h"
#include "base/text.h"

json_t *json_read(const char *path)
{
    g_autofree char *text = file_read_text(path);
    g_autoptr(json_t) object = text ? json_loads(text, 0, NULL) : NULL;
    if (json_get_integer(object, "version") != JSON_FORMAT_VERSION)
        return NULL;
    return g_steal_pointer(&object);
}

gboolean json_write(const char *path, json_t *object, GError **error)
{
    json_object_set_new(object, "version", json_integer(JSON_FORMAT_VERSION));
    g_autofree char *text = json_format(object, JSON_COMPACT);
    return file_replace(path, text, strlen(text), error);
}

static int open_locked(const char *path, int flags, mode_t mode, int lock)
{
    auto_fd int fd = file_open_at(AT_FDCWD, path, flags, mode);
    return fd < 0 || TEMP_FAILURE_RETRY(flock(fd, lock)) < 0 ? -1 : g_steal_fd(&fd);
}

int json_lock(const char *path)
{
    return open_locked(path, O_WRONLY | O_CREAT, 0600, LOCK_EX);
}

json_t *json_read_locked(const char *path)
{
    auto_fd int lock = open_locked(path, O_RDONLY, 0, LOCK_SH);
    return lock < 0 ? NULL : json_read(path);
}

gboolean json_overwrite(int locked, json_t *object)
{
    json_object_set_new(object, "version", json_integer(JSON_FORMAT_VERSION));
    g_autofree char *text = json_format(object, JSON_COMPACT);
    return fd_write_all(locked, text, strlen(text)) && ftruncate(locked, (off_t)strlen(text)) == 0;
}

char *json_format(const json_t *value, size_t flags)
{
    /* GLib and jansson both allocate with malloc(). */
    return json_dumps(value, flags | JSON_REAL_PRECISION(9));
}

json_t *json_text(const char *text)
{
    if (!text)
        return json_null();
    if (g_utf8_validate(text, -1, NULL))
        return json_string(text);
    g_autofree char *escaped = text_escape(text);
    return json_string(escaped);
}

json_t *json_text_array(char *const *texts)
{
    json_t *array = json_array();
    for (; *texts; texts++)
        json_array_append_new(array, json_text(*texts));
    return array;
}

json_t *json_bytes(const char *bytes)
{
    g_autofree char *escaped = g_strescape(bytes, NULL);
    return json_string(escaped);
}

char *json_to_bytes(const json_t *value)
{
    return g_strcompress(json_is_string(value) ? json_string_value(value) : "");
}

json_t *json_bytes_array(const GPtrArray *strings)
{
    json_t *array = json_array();
    for (guint i = 0; i < strings->len; i++)
        json_array_append_new(array, json_bytes(strings->pdata[i]));
    return array;
}

void json_to_bytes_array(const json_t *array, GPtrArray *strings)
{
    for (size_t i = 0; i < json_array_size(array); i++)
        g_ptr_array_add(strings, json_to_bytes(json_array_get(array, i)));
}

const char *json_get_string(const json_t *object, const char *name)
{
    const char *text = json_string_value(json_object_get(object, name));
    return text ? text : "";
}

gint64 json_get_integer(const json_t *object, const char *name)
{
    return json_integer_value(json_object_get(object, name));
}

gboolean json_get_boolean(const json_t *object, const char *name)
{
    return json_is_true(json_object_get(object, name));
}

gboolean json_array_has(const json_t *array, const char *text)
{
    for (size_t i = 0; i < json_array_size(array); i++)
        if (g_strcmp0(json_string_value(json_array_get(array, i)), text) == 0)
            return TRUE;
    return FALSE;
}
