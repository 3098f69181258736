/* What every command starts from: where the user is, and what they asked for.
 * The calls below come in the order in which they are made. */
#pragma once

#include "base/observer.h"
#include "policy/policy.h"
#include "policy/widening.h"
#include "store/store.h"

typedef struct {
    Observer *observer;
    char *directory; /* resolved */
    Checkout *checkout;
    Settings *user;       /* from the user's config */
    Settings *repository; /* from the checkout's */
    Settings *settings;   /* a view of those two, then of the flags */
    Store *store;
    Policy *policy;
} Context;

/* `directory` is resolved. */
Context *context_new(const char *directory, Observer *observer, GError **error);

/* `flags` must outlive the context. */
gboolean context_read_settings(Context *context, const Settings *flags, GError **error);
gboolean context_open_store(Context *context, GError **error);
Widening *context_find_widening(const Context *context, GError **error);
gboolean context_check_trust(const Context *context, GError **error);
gboolean context_resolve_policy(Context *context, GError **error);

/* The last steps in one, for showing a policy: lack of trust is only a warning. */
gboolean context_preview_policy(Context *context, gboolean *trusted, GError **error);

void context_free(Context *context);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Context, context_free)
