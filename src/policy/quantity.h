/* Durations, sizes and counts as users write them. All must be above zero. */
#pragma once

#include <glib.h>

typedef enum {
    QUANTITY_DURATION, /* "90", "90s", "1.5m", "1h30m", "500ms"; in milliseconds */
    QUANTITY_SIZE,     /* "4G", "512MiB", "1.5 gb"; in bytes, by powers of 1024 */
    QUANTITY_COUNT,
} Quantity;

gboolean quantity_parse(Quantity quantity, const char *text, gint64 *value, GError **error);
