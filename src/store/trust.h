/* The user's approvals of what repositories' configs widen, kept per project. */
#pragma once

#include "policy/widening.h"
#include "store/store.h"

/* Whether exactly these grants were approved, and no restriction has been removed since. */
gboolean trust_check(const Store *store, const Widening *widening);
gboolean trust_approve(const Store *store, const Widening *widening, GError **error);

/* A check takes nothing from a config that was not approved as a whole: even a denial or a
 * variable could change its verdict. */
gboolean trust_check_whole(const Store *store, const Widening *widening);
