/* Picks the kind of storage by the scheme of its URL. */
#pragma once

#include "remote/helper/storage.h"

/* `patience_ms` bounds each wait for a connection, or for a transfer that has stalled. */
Storage *storage_open(const char *url, gint64 patience_ms, Observer *observer, GError **error);
