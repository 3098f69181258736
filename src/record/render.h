/* A view as plain files, for where FUSE cannot be mounted. */
#pragma once

#include "record/view.h"

/* Fills the empty directory `dir`. Each entry is logged as a get. */
gboolean render_view(View *view, const char *dir, GError **error);

/* Adds the view's last recall. */
gboolean render_last_recall(const View *view, const char *dir, GError **error);
