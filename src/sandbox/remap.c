#include "sandbox/remap.h"

#include <string.h>

static gboolean continues_name(char c)
{
    return g_ascii_isalnum(c) || c == '_' || c == '-' || (guchar)c >= 0x80;
}

static gboolean is_whole(const Remap *remap)
{
    return !remap->from[remap->matched];
}

static void release(Remap *remap, gboolean ends_here, GString *out)
{
    if (ends_here && is_whole(remap) && remap->in_url)
        g_string_append_uri_escaped(out, remap->to, G_URI_RESERVED_CHARS_ALLOWED_IN_PATH, FALSE);
    else if (ends_here && is_whole(remap))
        g_string_append(out, remap->to);
    else
        g_string_append_len(out, remap->from, (gssize)remap->matched);
    g_string_append(out, remap->dot ? "." : "");
    remap->matched = 0;
    remap->dot = FALSE;
}

void remap_feed(Remap *remap, const char *data, gsize size, GString *out)
{
    for (const char *c = data; c < data + size; c++) {
        memmove(remap->before, remap->before + 1, sizeof remap->before - 1);
        remap->before[sizeof remap->before - 1] = *c;
        if (remap->matched > 0 && *c && *c == remap->from[remap->matched]) {
            remap->matched++;
            continue;
        }
        if (remap->matched > 0 && is_whole(remap) && *c == '.' && !remap->dot) {
            remap->dot = TRUE;
            continue;
        }
        if (remap->matched > 0) {
            /* Slashes alone, as in "file:///", start no path yet. */
            remap->in_path = remap->matched > 1 || *c != '/';
            release(remap, !continues_name(*c), out);
        }
        if (*c == '/' && !remap->in_path) {
            remap->matched = 1;
            remap->in_url = memcmp(remap->before, "file:///", sizeof remap->before) == 0;
            continue;
        }
        remap->in_path &= continues_name(*c) || *c == '/' || *c == '.';
        g_string_append_c(out, *c);
    }
}

void remap_flush(Remap *remap, GString *out)
{
    remap->in_path |= remap->matched > 0;
    release(remap, TRUE, out);
}
