/* The log of gets, which are reads of an entry. Each run has one file of JSON lines: a header, then
 * a line for each get. A run only appends to its own, so no run waits for another. */
#pragma once

#include <stdio.h>

#include "base/json.h"
#include "store/store.h"

/* Starts a run's log with `header`. Returns a descriptor for log_append(), or -1. */
int log_create(const Store *store, const char *run, json_t *header, GError **error);

/* Writes all of the line or none. */
gboolean log_append(int log, const json_t *line, GError **error);

/* The headers of all logs, oldest first. Each has "run". */
json_t *log_list(const Store *store);

/* The header of a run's log. `run` may be "last". */
json_t *log_find(const Store *store, const char *run, GError **error);

/* Calls `take` for each get of the run, in order. */
typedef void (*LogFunc)(json_t *get, gpointer data);
gboolean log_read(const Store *store, const char *run, LogFunc take, gpointer data, GError **error);
