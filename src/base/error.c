#include "base/error.h"

#include <errno.h>

gboolean(error_set)(GError **error, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_propagate_error(error, g_error_new_valist(BERTH_ERROR, 0, format, args));
    va_end(args);
    return FALSE;
}

gboolean(error_errno)(GError **error, const char *format, ...)
{
    int code = errno;
    va_list args;
    va_start(args, format);
    g_autofree char *action = g_strdup_vprintf(format, args);
    va_end(args);

    const char *remedy = code == ENOSPC || code == EDQUOT
                             ? " (the disk is full: free some space, or move BERTH_HOME)"
                             : "";
    g_set_error(error, BERTH_ERROR, code, "%s: %s%s", action, g_strerror(code), remedy);
    errno = code;
    return FALSE;
}

gboolean error_prefix(GError **error, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *context = g_strdup_vprintf(format, args);
    va_end(args);
    g_prefix_error(error, "%s: ", context);
    return FALSE;
}
