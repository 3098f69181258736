/* Spreads a loop over the processors. */
#pragma once

#include "base/observer.h"

/* Handles the items from `begin` up to, not including, `end`. */
typedef gboolean (*ParallelFunc)(gpointer data, guint begin, guint end, GError **error);

/* Calls `func` on ranges that cover `count` items, and stops at the first error. Every thread has
 * ended on return, so the caller may go on to fork. `work` names the loop in progress reports. */
gboolean parallel_for(guint count, ParallelFunc func, gpointer data, Observer *observer,
                      const char *work, GError **error);
