/* The signed description of a snapshot. docs/remotes.md gives the format. */
#pragma once

#include "base/json.h"

enum {
    MANIFEST_MAX_SIZE = 1 << 20
};

/* `fields` has "listing", "refs" and "snapshot". Sets *signer. */
GBytes *manifest_format(const json_t *fields, const char *key_file, char **signer, GError **error);

/* Takes untrusted input. Returns the fields, with "signer". If the array `trusted` has public keys,
 * a manifest that none of them signed is not parsed, and fails with the code EKEYREJECTED. */
json_t *manifest_parse(GBytes *content, const json_t *trusted, GError **error);
