/* Turns a checkout into the tree that a run wants. */
#pragma once

#include "base/observer.h"
#include "tree/checkout.h"
#include "tree/scope.h"
#include "tree/sources.h"

/* `cache` names a file in which hashes are remembered from scan to scan. */
Sources *scan_checkout(const Checkout *checkout, const Scope *scope, const char *cache,
                       Observer *observer, GError **error);
