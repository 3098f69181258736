#include "base/hash.h"

#include <nettle/base16.h>
#include <nettle/version.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

enum {
    ID_BYTES = 12
};

void hasher_init(Hasher *hasher)
{
    sha256_init(hasher);
}

void hasher_add(Hasher *hasher, const void *data, gsize size)
{
    sha256_update(hasher, size, data);
}

void hasher_add_text(Hasher *hasher, const char *text)
{
    hasher_add(hasher, text, strlen(text) + 1);
}

Hash hasher_finish(Hasher *hasher)
{
    Hash hash;
#if NETTLE_VERSION_MAJOR >= 4
    sha256_digest(hasher, hash.bytes);
#else
    sha256_digest(hasher, sizeof hash.bytes, hash.bytes);
#endif
    return hash;
}

Hash hash_data(const void *data, gsize size)
{
    Hasher hasher;
    hasher_init(&hasher);
    hasher_add(&hasher, data, size);
    return hasher_finish(&hasher);
}

Hash hash_bytes(GBytes *bytes)
{
    gsize size;
    const void *data = g_bytes_get_data(bytes, &size);
    return hash_data(size ? data : "", size);
}

gboolean hash_fd(int fd, Hash *hash)
{
    guint8 buffer[64 * 1024];
    Hasher hasher;
    hasher_init(&hasher);
    gssize n;
    for (off_t at = 0; (n = TEMP_FAILURE_RETRY(pread(fd, buffer, sizeof buffer, at))) > 0; at += n)
        hasher_add(&hasher, buffer, (gsize)n);
    *hash = hasher_finish(&hasher);
    return n == 0;
}

gboolean hash_equal(const Hash *a, const Hash *b)
{
    return memcmp(a->bytes, b->bytes, sizeof a->bytes) == 0;
}

/* All bytes count: a listing can claim hashes that share their first ones. */
static guint fold(gconstpointer hash)
{
    guint folded = 0;
    for (gsize i = 0; i < sizeof(Hash); i++)
        folded = folded * 16777619U + ((const Hash *)hash)->bytes[i];
    return folded;
}

GHashTable *hash_table_new(void)
{
    return g_hash_table_new(fold, (GEqualFunc)hash_equal);
}

gboolean hash_from_hex(const char *hex, Hash *hash)
{
    const gsize digits = 2 * sizeof hash->bytes;
    if (strspn(hex, "0123456789abcdef") != digits || hex[digits])
        return FALSE;
    for (gsize i = 0; i < sizeof hash->bytes; i++)
        hash->bytes[i] =
            (guint8)(g_ascii_xdigit_value(hex[2 * i]) << 4 | g_ascii_xdigit_value(hex[2 * i + 1]));
    return TRUE;
}

static char *to_hex(const Hash *hash, gsize size)
{
    char *hex = g_malloc0(BASE16_ENCODE_LENGTH(size) + 1);
    base16_encode_update(hex, size, hash->bytes);
    return hex;
}

char *hash_to_id(Hash hash)
{
    return to_hex(&hash, ID_BYTES);
}

char *hash_text_to_id(const char *text)
{
    return hash_to_id(hash_data(text, strlen(text)));
}

char *hash_to_hex(Hash hash)
{
    return to_hex(&hash, sizeof hash.bytes);
}

char *hash_random_id(void)
{
    Hash hash;
    if (getrandom(hash.bytes, ID_BYTES, 0) != ID_BYTES)
        g_error("the kernel gives no random bytes");
    return hash_to_id(hash);
}
