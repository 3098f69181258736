/* Carries a command's changes to sources from a workspace to the checkout.
 *
 * Each file is replaced in one step and no symlink is followed. Nothing is lost: what is
 * overwritten or deleted goes to KEPT/replaced, and a change that cannot be made goes to
 * KEPT/conflicts. Repeating a write-back that was cut short finishes it. */
#pragma once

#include "base/observer.h"
#include "tree/scope.h"
#include "tree/tree.h"

typedef struct {
    const char *checkout;
    int workspace;
    const Scope *scope;
    const char *kept; /* a directory, made when first needed */
    const char *run;  /* names the temporary files, so that a repeat finds them */
    Observer *observer;

    gboolean spare_config; /* a change to the checkout's config counts as a conflict */

    guint written;
    guint conflicts; /* each has been told to the observer */
} WriteBack;

/* Fails only if a change could be neither made nor kept. */
gboolean write_back_changes(WriteBack *self, const GArray *changes, GError **error);

/* Leaves the checkout alone, and copies the changed files to KEPT/unfinished. */
gboolean write_back_set_aside(WriteBack *self, const GArray *changes, GError **error);
