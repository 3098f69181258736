#include "sandbox/remap.h"

#include <string.h>

static gboolean continues_name(char c)
{
    return g_ascii_isalnum(c) || c == '_' || c == '-' || (guchar)c >= 0x80;
}

static gboolean continues_path(char c)
{
    return continues_name(c) || c == '/' || c == '.';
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
    if (remap->dot)
        g_string_append_c(out, '.');
    remap->matched = 0;
    remap->dot = FALSE;
}

static void remember(Remap *remap, const char *data, gsize size)
{
    const gsize room = sizeof remap->before;
    if (size >= room) {
        memcpy(remap->before, data + size - room, room);
        return;
    }
    memmove(remap->before, remap->before + size, room - size);
    memcpy(remap->before + room - size, data, size);
}

static void feed_byte(Remap *remap, char c, GString *out)
{
    remember(remap, &c, 1);
    if (remap->matched > 0 && c && c == remap->from[remap->matched]) {
        remap->matched++;
        return;
    }
    if (remap->matched > 0 && is_whole(remap) && c == '.' && !remap->dot) {
        remap->dot = TRUE;
        return;
    }
    if (remap->matched > 0) {
        /* Slashes alone, as in "file:///", start no path yet. */
        remap->in_path = remap->matched > 1 || c != '/';
        release(remap, !continues_name(c), out);
    }
    if (c == '/' && !remap->in_path) {
        remap->matched = 1;
        remap->in_url = memcmp(remap->before, "file:///", sizeof remap->before) == 0;
        return;
    }
    remap->in_path &= continues_path(c);
    g_string_append_c(out, c);
}

/* The first place that has all of `from`, or `end`. Sixteen places are tried at once, by their
 * first and last bytes, which is several times as fast as memmem(). */
static const char *find_path(const char *at, const char *end, const char *from, gsize length)
{
    typedef char Bytes __attribute__((vector_size(16)));
    for (; (gsize)(end - at) >= sizeof(Bytes) + length; at += sizeof(Bytes)) {
        Bytes firsts, lasts;
        memcpy(&firsts, at, sizeof firsts);
        memcpy(&lasts, at + length - 1, sizeof lasts);
        Bytes hits = (Bytes)((firsts == from[0]) & (lasts == from[length - 1]));
        guint64 halves[2];
        memcpy(halves, &hits, sizeof halves);
        for (gsize half = 0; (halves[0] | halves[1]) && half < G_N_ELEMENTS(halves); half++) {
            guint64 bits = GUINT64_FROM_LE(halves[half]) & 0x0101010101010101;
            for (; bits; bits &= bits - 1) {
                const char *place = at + half * sizeof bits + __builtin_ctzll(bits) / 8;
                if (memcmp(place, from, length) == 0)
                    return place;
            }
        }
    }
    const char *place = memmem(at, (gsize)(end - at), from, length);
    return place ? place : end;
}

/* Copies text that does not have `from`, up to its last byte that can be no part of a path. What
 * came before such a byte has no bearing on what follows. Returns where it has stopped. */
static const char *copy_plain(Remap *remap, const char *at, const char *end, GString *out)
{
    while (end > at && (continues_path(end[-1]) || strchr(remap->from, end[-1])))
        end--;
    if (end > at) {
        g_string_append_len(out, at, end - at);
        remember(remap, at, (gsize)(end - at));
        remap->in_path = FALSE;
    }
    return end;
}

/* The usual case, which needs none of the steps of feed_byte(): `from` starts a word at `at`, and a
 * slash follows it. */
static gboolean starts_longer_path(const Remap *remap, const char *at, const char *end,
                                   gsize length)
{
    return !remap->in_path && remap->before[sizeof remap->before - 1] != '/' && length > 1 &&
           (gsize)(end - at) > length && at[length] == '/';
}

void remap_feed(Remap *remap, const char *data, gsize size, GString *out)
{
    const gsize length = strlen(remap->from);
    const gssize to_length = (gssize)strlen(remap->to);
    for (const char *at = data, *end = data + size; at < end;) {
        if (remap->matched > 0) {
            feed_byte(remap, *at++, out);
            continue;
        }
        const char *found = find_path(at, end, remap->from, length);
        at = copy_plain(remap, at, found, out);
        if (at == found && starts_longer_path(remap, at, end, length)) {
            g_string_append_len(out, remap->to, to_length);
            remember(remap, at, length);
            remap->in_path = TRUE;
            at += length;
            continue;
        }
        while (at < end && at <= found)
            feed_byte(remap, *at++, out);
    }
}

void remap_flush(Remap *remap, GString *out)
{
    remap->in_path |= remap->matched > 0;
    release(remap, TRUE, out);
}
