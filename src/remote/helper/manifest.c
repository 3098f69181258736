#include "remote/helper/manifest.h"

#include <string.h>

#include "base/error.h"
#include "base/hash.h"
#include "remote/helper/signing.h"

#define MAGIC "berth manifest 2\n"
#define FORMAT_1_MAGIC "berth manifest 1\n"

enum {
    MAX_STEPS = 64,
    MAX_COST_MS = 7 * 24 * 60 * 60 * 1000,
};

GBytes *manifest_format(const json_t *fields, const char *key_file, char **signer, GError **error)
{
    g_autofree char *json = json_format(fields, JSON_COMPACT | JSON_SORT_KEYS);
    g_autofree char *line = signing_sign(key_file, json, error);
    if (!line)
        return NULL;
    char *text = g_strconcat(MAGIC, line, "\n", json, NULL);
    g_autoptr(GBytes) content = g_bytes_new_take(text, strlen(text));
    /* A manifest that no reader would accept is not sent. */
    g_autoptr(json_t) again = manifest_parse(content, NULL, error);
    *signer = g_strndup(line, strcspn(line, " "));
    return again ? g_steal_pointer(&content) : NULL;
}

/* Strings are later read as C escapes, where a lone backslash at the end is none. */
static gboolean are_texts(json_t *list)
{
    for (size_t i = 0; i < json_array_size(list); i++) {
        const char *text = json_string_value(json_array_get(list, i));
        for (; text && *text; text++)
            if (*text == '\\' && !*++text)
                return FALSE;
        if (!text)
            return FALSE;
    }
    return json_is_array(list);
}

static gboolean is_map_of_texts(json_t *map)
{
    const char *name;
    json_t *value;
    json_object_foreach (map, name, value)
        if (!json_is_string(value))
            return FALSE;
    return json_is_object(map);
}

static gboolean has_texts(json_t *object)
{
    g_autoptr(json_t) texts = json_array();
    const char *name;
    json_t *value;
    json_object_foreach (object, name, value)
        if (json_is_string(value))
            json_array_append(texts, value);
    return json_is_object(object) && are_texts(texts);
}

static gboolean is_step(json_t *step)
{
    json_t *key = json_object_get(step, "key"), *part;
    const char *name;
    json_object_foreach (key, name, part)
        if (!is_map_of_texts(part))
            return FALSE;
    gint64 cost = json_get_integer(step, "cost_ms");
    return has_texts(step) && json_is_object(key) &&
           is_map_of_texts(json_object_get(step, "programs")) && cost >= 0 && cost <= MAX_COST_MS;
}

static gboolean is_snapshot(json_t *snapshot)
{
    json_t *steps, *denied, *system, *cpu;
    json_int_t newest;
    if (json_unpack(snapshot, "{so so so so sI}", "steps", &steps, "denied", &denied, "system",
                    &system, "cpu", &cpu, "newest", &newest) < 0 ||
        json_array_size(steps) == 0 || json_array_size(steps) > MAX_STEPS)
        return FALSE;
    for (size_t i = 0; i < json_array_size(steps); i++)
        if (!is_step(json_array_get(steps, i)))
            return FALSE;
    json_t *domains = json_object_get(snapshot, "domains");
    return has_texts(snapshot) && are_texts(denied) && are_texts(cpu) &&
           (!domains || are_texts(domains)) && is_map_of_texts(system);
}

static json_t *refuse(GError **error, int code, const char *reason)
{
    g_set_error_literal(error, BERTH_ERROR, code, reason);
    return NULL;
}

json_t *manifest_parse(GBytes *content, const json_t *trusted, GError **error)
{
    gsize size;
    const char *data = g_bytes_get_data(content, &size);
    if (size > MANIFEST_MAX_SIZE)
        return refuse(error, EBADMSG, "its manifest is too large");
    if (size >= strlen(MAGIC) && memcmp(data, FORMAT_1_MAGIC, strlen(MAGIC)) == 0)
        return refuse(error, EPROTONOSUPPORT,
                      "it is of format 1, which lists no steps; push it again with this berth");
    if (size < strlen(MAGIC) || memcmp(data, MAGIC, strlen(MAGIC)) != 0)
        return refuse(error, EBADMSG, "its manifest is damaged, or of a newer format");
    const char *start = data + strlen(MAGIC), *end = data + size;
    const char *newline = memchr(start, '\n', (gsize)(end - start));
    g_autofree char *line = newline ? g_strndup(start, (gsize)(newline - start)) : NULL;
    gsize signed_size = newline ? (gsize)(end - newline - 1) : 0;
    g_autofree char *signer = line ? signing_verify(line, newline + 1, signed_size) : NULL;
    if (!signer)
        return refuse(error, EKEYREJECTED, "its signature is not valid");
    if (json_array_size(trusted) > 0 && !json_array_has(trusted, signer)) {
        g_autofree char *reason =
            g_str_equal(signer, SIGNING_UNSIGNED)
                ? g_strdup("it is unsigned, and trusted_keys is set")
                : g_strdup_printf("it is signed by %s, which is not in trusted_keys", signer);
        return refuse(error, EKEYREJECTED, reason);
    }

    g_autoptr(json_t) fields = json_loadb(newline + 1, signed_size, JSON_REJECT_DUPLICATES, NULL);
    Hash listing;
    if (!hash_from_hex(json_get_string(fields, "listing"), &listing) ||
        !are_texts(json_object_get(fields, "refs")) ||
        !is_snapshot(json_object_get(fields, "snapshot")))
        return refuse(error, EBADMSG, "its manifest is damaged, or past a limit");
    json_object_set_new(fields, "signer", json_string(signer));
    return g_steal_pointer(&fields);
}
