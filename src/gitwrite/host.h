/* The host's repository, as --git-write reads and changes it. Its git runs no hook here: one may be
 * a source that the command has just changed. */
#pragma once

#include "gitwrite/refs.h"
#include "tree/checkout.h"

typedef struct {
    const Checkout *checkout;
    GBytes *settings; /* for git_config_get() */
    gsize id_length;
    gboolean is_partial; /* a partial clone, which may lack git objects */
    gboolean is_sparse;
} Host;

Host *host_open(const Checkout *checkout, GError **error);
void host_free(Host *host);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Host, host_free)

/* Returns git's output without the last newline. Statuses up to `max_status` count as success. */
char *host_ask(const Host *host, GitCall call, int max_status, GError **error);
gboolean host_run(const Host *host, GitCall call, GError **error);

Refs *host_list_refs(const Host *host, GError **error);

/* The stash, as a log of LogEntry. */
GPtrArray *host_list_stash(const Host *host, GError **error);

/* The file of the index: the checkout's, or the one that a hook was given. */
char *host_find_index(const Host *host);

/* Where Git LFS keeps the content of files. */
char *host_find_lfs_objects(const Host *host);
