/* Ed25519 signing keys, public keys and signatures, as text. */
#pragma once

#include <glib.h>

#define SIGNING_UNSIGNED "unsigned"

/* Writes a new signing key to `file`, and returns its public key. */
char *signing_make_key(const char *file, GError **error);

/* "PUBLIC-KEY SIGNATURE" by the signing key in BERTH_SIGNING_KEY, else in `file`; else
 * SIGNING_UNSIGNED. */
char *signing_sign(const char *file, const char *text, GError **error);

/* The public key that made such a line for this data, SIGNING_UNSIGNED, or NULL if it is forged. */
char *signing_verify(const char *line, const void *data, gsize size);
