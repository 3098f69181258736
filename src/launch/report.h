/* The report on a run, for --report and `berth explain`. */
#pragma once

#include "launch/context.h"

typedef struct Report Report;

/* Starts the clock. */
Report *report_new(const Context *context);
void report_free(Report *report);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Report, report_free)

enum {
    EXIT_BERTH_FAILED = 125
};

/* How berth itself is to end after a command. */
typedef struct {
    int status;
    gboolean by_ctrl_c; /* Ctrl-C killed the command */
} Exit;

/* Sets the figure `name` to the time since the last mark. */
void report_mark(Report *report, const char *name);

void report_set_command(Report *report, char *const *argv);
void report_set_start(Report *report, const char *stage, gboolean warm, const char *snapshot,
                      const char *reason);
void report_set_choice(Report *report, json_t *passed_over, const GArray *changes);
/* Takes over `value`. */
void report_set(Report *report, const char *name, json_t *value);

/* Fails before a run, rather than after it, if the file of --report cannot be written. */
gboolean report_check_file(const Context *context, GError **error);
gboolean report_write_file(const Context *context, const json_t *json, GError **error);

/* Stops the clock, and returns the fields, which the Report keeps. */
json_t *report_finish(Report *report, int status);

/* Finishes a run's report, and writes it for --report and for `berth explain`. */
gboolean report_save(Report *report, const Context *context, int status, GError **error);

/* The report of the checkout's last run with the reasons behind it, or NULL. */
json_t *report_load_last(const Store *store);
