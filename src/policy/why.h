/* What a run could do with one path, found by walking it as the kernel would inside. */
#pragma once

#include "policy/policy.h"

typedef struct {
    char *inside;     /* where the path leads */
    gboolean visible; /* if FALSE and no rule denies the path, it does not exist inside */
    const Rule *rule; /* the rule that decides, or NULL */
    char *remark;     /* or NULL */
} Why;

/* `typed` is a path inside or on the host; a relative one starts at the working directory. */
Why *why_ask(const Policy *policy, const Checkout *checkout, const char *typed, GError **error);
void why_free(Why *why);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Why, why_free)

/* "read-write", "read-only", "deny" or "none". */
const char *why_access(const Why *why);
