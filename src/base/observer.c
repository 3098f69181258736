#include "base/observer.h"

void observer_tell(Observer *observer, NoticeKind kind, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *message = g_strdup_vprintf(format, args);
    va_end(args);
    observer->notice(observer, kind, message);
}
