/* SHA-256, the one digest that berth uses. */
#pragma once

#include <glib.h>
#include <nettle/sha2.h>

typedef struct {
    guint8 bytes[SHA256_DIGEST_SIZE];
} Hash;

typedef struct sha256_ctx Hasher;

void hasher_init(Hasher *hasher);
void hasher_add(Hasher *hasher, const void *data, gsize size);
/* Adds the terminator too, so that different lists of strings never hash alike. */
void hasher_add_text(Hasher *hasher, const char *text);
Hash hasher_finish(Hasher *hasher);

Hash hash_data(const void *data, gsize size);
Hash hash_bytes(GBytes *bytes);
/* Reads the whole file, whatever its offset. FALSE with errno. */
gboolean hash_fd(int fd, Hash *hash);
gboolean hash_equal(const Hash *a, const Hash *b);

/* A table whose keys are pointers to Hashes that it does not own. */
GHashTable *hash_table_new(void);

/* The first 96 bits in hexadecimal: a name for something in the store. */
char *hash_to_id(Hash hash);
char *hash_text_to_id(const char *text);
char *hash_to_hex(Hash hash);
gboolean hash_from_hex(const char *hex, Hash *hash);

/* A random name with the shape of hash_to_id()'s. */
char *hash_random_id(void);
