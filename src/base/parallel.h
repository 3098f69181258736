/* Spreads a loop over the processors. */
#pragma once

#include "base/observer.h"

enum {
    PARALLEL_FILES = 128 /* a range of files to read or write that is worth a thread */
};

/* Handles the items from `begin` up to, not including, `end`. */
typedef gboolean (*ParallelFunc)(gpointer data, guint begin, guint end, GError **error);

/* Calls `func` on ranges of `range` items that cover `count` items, and stops at the first error.
 * Every thread has ended on return, so the caller may go on to fork. `work` names the loop in
 * progress reports. */
gboolean parallel_for(guint count, guint range, ParallelFunc func, gpointer data,
                      Observer *observer, const char *work, GError **error);

/* Like parallel_for(), for work that waits more than it computes: on up to eight `threads`. */
gboolean parallel_for_threads(guint threads, guint count, guint range, ParallelFunc func,
                              gpointer data, Observer *observer, const char *work, GError **error);
