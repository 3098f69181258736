/* The way through a check: a verdict on exactly one commit, of which nothing lasts. */
#pragma once

#include "check/check.h"

/* Checks each commit, and tells each verdict. Returns their reports, an array that ends early
 * after an interrupt, and sets *exit. */
json_t *check_execute(Context *context, const CheckRequest *request, Exit *exit, GError **error);
