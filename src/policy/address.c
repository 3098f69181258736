#include "policy/address.h"

#include <string.h>

#define LETTERS G_CSET_a_2_z G_CSET_A_2_Z
#define WITHHELD "token-withheld"

enum {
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

static void append_address(GString *out, const char *address, gboolean *damaged)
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
            (colon && strchr(colon, '@')) || (i > 0 && is_remote && looks_like_token(parts[i]));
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

char *address_strip_secrets(const char *text, gboolean *damaged)
{
    GString *out = g_string_new(NULL);
    for (const char *start = text; *start;) {
        const char *end = start;
        while (!ends_address(end))
            end++;
        g_autofree char *address = g_strndup(start, (gsize)(end - start));
        append_address(out, address, damaged);
        if (*end)
            g_string_append_c(out, *end++);
        start = end;
    }
    return g_string_free(out, FALSE);
}
