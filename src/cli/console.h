/* All that berth itself prints. Text is escaped here, so callers pass names as they are. */
#pragma once

#include "base/json.h"
#include "base/observer.h"
#include "policy/settings.h"

typedef struct {
    Observer observer;
    const Settings *settings; /* NULL until they are known */
    gint64 work_began;        /* monotonic microseconds; 0 while no work is shown */
    gint64 progress_shown;
} Console;

Console console_new(void);

/* One line on stderr, after "berth: ". */
void console_say(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* One line on stdout. */
void console_print(const char *format, ...) G_GNUC_PRINTF(1, 2);
void console_print_json(const json_t *value);

/* A rule as describe_rule() gives it. */
void console_print_rule(const char *prefix, const json_t *rule);
