/* Named blobs on a remote. Every call may be made from several threads at once. */
#pragma once

#include "base/parallel.h"

typedef struct {
    gint64 size; /* negative if the remote does not say */
    gint64 time; /* Unix time of its writing; negative if unknown */
} Blob;

/* A name that does not exist is an error with the code ENOENT. */
typedef struct Storage Storage;
struct Storage {
    GBytes *(*get)(Storage *self, const char *name, gsize max_size, GError **error);
    gboolean (*head)(Storage *self, const char *name, Blob *blob, GError **error);
    /* Readers see the old content or the new, never a part. */
    gboolean (*put)(Storage *self, const char *name, GBytes *content, GError **error);
    void (*free)(Storage *self);
    Observer *observer;
    gsize requests, sent, received;
};

void storage_free(Storage *storage);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Storage, storage_free)

void storage_count(Storage *storage, gsize sent, gsize received);

/* Like parallel_for(), with as many threads as keep a network busy, and one item for each call. */
gboolean storage_each(Storage *storage, guint count, ParallelFunc func, gpointer data,
                      const char *work, GError **error);

/* Clears an error that only says that a name does not exist. FALSE if another error is left. */
gboolean storage_forgive_absence(GError **error);
