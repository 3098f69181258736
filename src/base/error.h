/* Errors are GErrors in one domain. The code is the errno value behind the failure, or 0.
 * Both setters return FALSE, so that a function can fail in one statement. */
#pragma once

#include <glib.h>

#define BERTH_ERROR g_quark_from_static_string("berth")

gboolean error_set(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Appends the text of errno and, for a full disk, the remedy. */
gboolean error_errno(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Puts "CONTEXT: " before an error that is already set. */
gboolean error_prefix(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Lets the compiler and the analyser see the result, which they cannot through "...". */
static inline gboolean error_failed(G_GNUC_UNUSED gboolean result)
{
    return FALSE;
}
#define error_set(...) error_failed((error_set)(__VA_ARGS__))
#define error_errno(...) error_failed((error_errno)(__VA_ARGS__))
