/* The commands of `berth record`, which make up the program berth-record. */
#pragma once

#include "cli/cli.h"
#include "record/entries.h"

extern const CliCommand RECORD_WRITE, RECORD_IMPORT, RECORD_GET, RECORD_LIST, RECORD_REMOVE,
    RECORD_RECALL, RECORD_LOG, RECORD_MOUNT;

extern const CliProgram RECORD_PROGRAM;

/* The socket of the run that this process is in; NULL on the host. */
const char *record_socket(void);

/* Opens the store, which the context keeps. Refused inside a run. */
const Store *record_open_store(Invocation *invocation, GError **error);
Database *record_open(Invocation *invocation, GError **error);

/* What the user may write on the host, with the options --label and --summary. */
Writing record_writing(const char *label, const char *summary);

/* RFC 3339, in UTC. */
char *record_format_time(gint64 nanoseconds);

/* Prints {"version": 1, "items": [...]} an item at a time. */
void record_print_item(json_t *item, guint *count);
void record_end_items(guint count);
