/* A check's verdict, with its caveats. */
#pragma once

#include "check/check.h"

/* What came of one commit. */
typedef struct {
    Ending ending; /* of the command, or of an install step that failed */
    gboolean prepare_failed;
    gboolean has_written; /* the check has written to the store */
} Judged;

/* Tells the verdict and returns the commit's report, which the Check keeps. `failure` is an error
 * of berth's, or NULL. */
json_t *verdict_give(const Check *check, const Judged *judged, const GError *failure);

/* The report of the whole invocation: the one commit's report or, for a range, one that holds them
 * all. */
json_t *verdict_combine(json_t *reports, gboolean is_range);
