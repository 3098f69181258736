/* What every command starts from: where the user is, and what they asked for. */
#pragma once

#include "base/observer.h"
#include "policy/policy.h"
#include "store/store.h"

typedef struct {
    Observer *observer;
    char *directory; /* resolved */
    Checkout *checkout;
    Settings *settings; /* the config files', then the flags' */
    Policy *policy;     /* after context_resolve_policy() */
    Store *store;       /* after context_open_store() */
} Context;

/* `directory` is resolved. */
Context *context_new(const char *directory, const Settings *flags, Observer *observer,
                     GError **error);
void context_free(Context *context);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Context, context_free)

gboolean context_resolve_policy(Context *context, GError **error);
gboolean context_open_store(Context *context, GError **error);
