#include "policy/address.h"

#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "policy/presets.h"

#define LETTERS G_CSET_a_2_z G_CSET_A_2_Z
#define WITHHELD "token-withheld"

enum {
    NAMED_TOKEN_LENGTH = 8, /* a shorter value may equal a part of a path by chance */
    MIXED_TOKEN_LENGTH = 16,
    HEX_TOKEN_LENGTH = 32,
};

/* Names change between small letters, capitals and digits far less often than random text does. */
static gboolean looks_like_token(const char *part)
{
    gsize length = strlen(part), changes = 0;
    if (length >= HEX_TOKEN_LENGTH && strspn(part, G_CSET_DIGITS "abcdefABCDEF") == length)
        return TRUE;
    for (gsize i = 1; i < length; i++)
        changes += g_ascii_isalnum(part[i - 1]) && g_ascii_isalnum(part[i]) &&
                   (g_ascii_isdigit(part[i]) != g_ascii_isdigit(part[i - 1]) ||
                    (g_ascii_isupper(part[i]) && g_ascii_islower(part[i - 1])));
    return length >= MIXED_TOKEN_LENGTH && changes * 5 >= length && strpbrk(part, G_CSET_A_2_Z) &&
           strpbrk(part, G_CSET_a_2_z);
}

static gboolean matches_preset(const char *text, const char *key)
{
    g_auto(GStrv) globs = presets_list("registries", key);
    return text_matches_any(text, globs);
}

static gboolean names_token(const char *name, gssize length)
{
    g_autofree char *upper = g_ascii_strup(name, length);
    return matches_preset(upper, "token_names");
}

static gboolean is_token_in_settings(const char *part, json_t *value, const char *key)
{
    for (gsize i = 0; i < json_array_size(value); i++)
        if (is_token_in_settings(part, json_array_get(value, i), key))
            return TRUE;
    for (void *at = json_object_iter(value); at; at = json_object_iter_next(value, at))
        if (is_token_in_settings(part, json_object_iter_value(at), json_object_iter_key(at)))
            return TRUE;
    return g_strcmp0(json_string_value(value), part) == 0 && names_token(key, -1);
}

static gboolean is_named_token(const char *part, json_t *settings)
{
    if (strlen(part) < NAMED_TOKEN_LENGTH)
        return FALSE;
    for (char **entry = environ; *entry; entry++) {
        const char *sign = strchr(*entry, '=');
        if (sign && g_str_equal(sign + 1, part) && names_token(*entry, sign - *entry))
            return TRUE;
    }
    return is_token_in_settings(part, settings, "");
}

/* Whether the provider's addresses have their token at this index. `parts` starts with the host. */
static gboolean is_place_of_token(GStrv parts, guint index)
{
    g_autoptr(GString) form = g_string_ascii_down(g_string_new(parts[0]));
    g_string_truncate(form, strcspn(form->str, ":"));
    g_autoptr(GString) whole = g_string_new(form->str);
    for (guint i = 1; parts[i]; i++) {
        g_string_append_printf(form, "/%s", i == index ? "TOKEN" : parts[i]);
        g_string_append_printf(whole, "/%s", parts[i]);
    }
    return matches_preset(form->str, "token_forms") && !matches_preset(whole->str, "open_forms");
}

/* A part such as ${NAME} only names a variable, which --env can pass. */
static gboolean is_token(GStrv parts, guint index, json_t *settings)
{
    const char *part = parts[index];
    return *part && !(g_str_has_prefix(part, "${") && g_str_has_suffix(part, "}")) &&
           (looks_like_token(part) || is_place_of_token(parts, index) ||
            is_named_token(part, settings));
}

/* A password may hold a slash, and a path may hold an "@". What follows the colon tells which. */
static const char *skip_user(const char *rest)
{
    gsize length = strcspn(rest, "/");
    const char *last = memrchr(rest, '@', length);
    const char *host = last ? last + 1 : rest;
    const char *colon = *host == '[' ? NULL : memchr(host, ':', (gsize)(rest + length - host));
    gboolean has_port = colon && g_ascii_isdigit(colon[1]) &&
                        colon + 1 + strspn(colon + 1, G_CSET_DIGITS) == rest + length;
    last = colon && !has_port ? strrchr(host, '@') : NULL;
    return last ? last + 1 : host;
}

static void append_address(GString *out, const char *address, json_t *settings, gboolean *damaged)
{
    const char *mark = strstr(address, "://");
    const char *rest = mark ? mark + 3 : address;
    const char *host = *address == '@' ? address : skip_user(rest);
    g_string_append_len(out, address, rest - address);
    if (g_str_has_prefix(address, "ssh://git@") && host == rest + strlen("git@"))
        g_string_append(out, "git@");
    g_autofree char *kept = g_strndup(host, strcspn(host, mark ? "?#" : ""));
    g_auto(GStrv) parts = g_strsplit(kept, "/", -1);
    gboolean is_remote = mark && *rest != '/';
    for (guint i = 0; parts[i]; i++) {
        const char *colon = strchr(parts[i], ':');
        gboolean is_secret =
            (colon && strchr(colon, '@')) || (i > 0 && is_remote && is_token(parts, i, settings));
        *damaged |= is_secret;
        g_string_append_printf(out, "%s%s", i > 0 ? "/" : "", is_secret ? WITHHELD : parts[i]);
    }
}

/* Go separates addresses by "," or "|", which a password may hold as well. */
static gboolean ends_address(const char *c)
{
    if (*c != ',' && *c != '|')
        return !*c || g_ascii_isspace(*c);
    return g_str_has_prefix(c + 1 + strspn(c + 1, LETTERS "+"), "://") || !strchr(c, '@');
}

char *address_strip_secrets(const char *text, json_t *settings, gboolean *damaged)
{
    GString *out = g_string_new(NULL);
    for (const char *start = text; *start;) {
        const char *end = start;
        while (!ends_address(end))
            end++;
        g_autofree char *address = g_strndup(start, (gsize)(end - start));
        append_address(out, address, settings, damaged);
        if (*end)
            g_string_append_c(out, *end++);
        start = end;
    }
    return g_string_free(out, FALSE);
}
