/* Brings a store of format 1 to format 2.
 *
 * Format 1 kept a state for each fingerprint of a checkout. The one last used becomes the
 * workspace, and the others become snapshots. Nothing is copied, and a migration that is cut short
 * is taken up again. */
#pragma once

#include <glib.h>

/* Writes `format` to the store's file of that name once all is done. */
gboolean migrate_store(const char *path, const char *format, GError **error);
