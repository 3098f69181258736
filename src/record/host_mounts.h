/* Mounts of the record on the host. Each has a lock file in the store, held while it is served.
 *
 * The process that holds a lock may be stopped, and any access to its mount would then hang. So
 * mounts are known from the mount table alone. */
#pragma once

#include <glib.h>

typedef struct {
    char *dir;  /* resolved */
    char *name; /* the filesystem's name in the mount table */
    char *file;
    int lock;
} HostMount;

/* Takes the lock, and makes the directory if it is missing. Call host_mounts_sweep() first. */
HostMount *host_mount_prepare(const char *store, const char *typed, GError **error);

/* Unmounts if need be, and removes what host_mount_prepare() made. */
void host_mount_free(HostMount *mount);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HostMount, host_mount_free)

/* Unmounts and removes the mounts whose lock is free. Unmounting works only outside a user
 * namespace. */
void host_mounts_sweep(const char *store);

/* Fails if a mount of the record lies in the checkout, where a run would take its entries for
 * sources. */
gboolean host_mounts_check(const char *store, const char *checkout, GError **error);
