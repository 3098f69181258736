/* Finds what a checkout has for its workspace: sources, lent files, and synced outputs. */
#pragma once

#include "base/observer.h"
#include "tree/checkout.h"
#include "tree/sources.h"

/* `synced` is the synced list. It spares reading untouched files, and names the outputs to look
 * for. `directory` is the command's working directory, which the result always has. */
Sources *scan_checkout(const Checkout *checkout, const Scope *scope, Tree *synced,
                       const char *directory, Observer *observer, GError **error);
