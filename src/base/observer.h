/* How work below src/cli tells the user something without printing. */
#pragma once

#include <glib.h>

typedef enum {
    NOTICE_STATUS,  /* dropped by -q */
    NOTICE_WARNING, /* always shown */
} NoticeKind;

typedef struct Observer Observer;
struct Observer {
    void (*notice)(Observer *self, NoticeKind kind, const char *message);
    /* Called often, from the main thread. Each `work` ends with done == total. */
    void (*progress)(Observer *self, const char *work, guint done, guint total);
};

void observer_tell(Observer *observer, NoticeKind kind, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
