/* What every command starts from: where the user is, and what they asked for.
 * The calls below come in the order in which they are made. */
#pragma once

#include "base/observer.h"
#include "policy/policy.h"
#include "policy/widening.h"
#include "share/choice.h"
#include "tree/sources.h"

typedef struct {
    Observer *observer;
    char *directory; /* resolved */
    Checkout *checkout;
    Settings *user;        /* from the user's config */
    Settings *repository;  /* from the checkout's config */
    Settings *flags;       /* not owned */
    Settings *settings;    /* those settings of the three lists that are in force */
    gboolean is_for_check; /* `settings` is for a check, and has nothing untrusted */
    GPtrArray *trusted_keys;
    Store *store;
    Policy *policy;

} Context;

/* `directory` is resolved. */
Context *context_new(const char *directory, Observer *observer, GError **error);

/* `flags` must outlive the context. */
gboolean context_read_settings(Context *context, Settings *flags, gboolean with_repository,
                               GError **error);
gboolean context_open_store(Context *context, GError **error);
Widening *context_find_widening(const Context *context, GError **error);
gboolean context_check_trust(const Context *context, GError **error);
gboolean context_resolve_policy(Context *context, GError **error);

/* Opens the store, checks trust and resolves the policy. */
gboolean context_open_for_run(Context *context, GError **error);

/* Like context_open_for_run(), for showing a policy: lack of trust is only a warning. */
gboolean context_preview_policy(Context *context, gboolean *trusted, GError **error);

/* Opens the store, and puts in force what a check takes. The repository's config counts only if all
 * of it is trusted: the working tree may be the very commit that is checked. */
gboolean context_open_for_check(Context *context, GError **error);

/* Scans the checkout, for work that opens no workspace. */
Sources *context_scan(const Context *context, GError **error);

/* Takes over `request`, which may be NULL. */
ShareRequest context_share_request(const Context *context, const Policy *policy, Request *request,
                                   const Sources *sources);

gint64 context_max_size(const Context *context);

void context_free(Context *context);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Context, context_free)
