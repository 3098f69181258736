/* The bytes of entries, by hash: small ones in the database, the others in files beside it. */
#pragma once

#include "record/database.h"

typedef struct {
    char *hash;
    gint64 size;
    GBytes *start;    /* the first mebibyte */
    Scratch *scratch; /* holds all the content, if there is more than `start` */
} Content;

/* Reads `fd` to its end. Nothing in the record changes yet. */
Content *content_read(const Store *store, int fd, GError **error);
void content_free(Content *content);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Content, content_free)

/* Call it in a transaction. */
gboolean content_keep(const Content *content, Database *database, GError **error);

GBytes *content_load(Database *database, const char *hash, gint64 size, GError **error);
