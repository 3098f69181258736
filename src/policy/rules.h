/* Lists of rules. */
#pragma once

#include "policy/policy.h"
#include "policy/resolve.h"

#define ORIGIN_DEFAULT "default"

GPtrArray *rules_new(void);
Rule *rules_add(GPtrArray *rules, RuleKind kind, Access access, const char *path,
                const char *source, const char *origin);
Rule *rules_add_copy(GPtrArray *rules, const Rule *rule);

/* Whether a grant of this resolved path is one of devices. */
gboolean rules_is_device(const char *host);

/* Makes a resolved host path visible where it is, and under the spelling it was typed in. */
void rules_grant(GPtrArray *rules, const Resolved *resolved, Access access, const char *origin);
void rules_add_hops(GPtrArray *rules, const Resolved *resolved, const char *origin);

/* The rule that decides a path inside, which is taken to be free of symlinks; NULL if none. */
const Rule *rules_find(const GPtrArray *rules, const char *path);

/* For a walk through ranked rules: returns the one that encloses `rule`, or NULL, and keeps track
 * in `enclosing`, which starts empty. */
const Rule *rules_enter(GPtrArray *enclosing, const Rule *rule);

gboolean rule_is_volume(const Rule *rule);
gboolean rule_is_compiler_cache(const Rule *rule);

/* Whether the rule shows part of the host. */
gboolean rule_shows_host(const Rule *rule);

/* Sorts by path, and moves to `idle` what is outranked on one path or lies below a mask. */
void rules_rank(GPtrArray *rules, GPtrArray *idle);

const char *access_name(Access access);
