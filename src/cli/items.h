/* How `state`, `gc` and `volume` show what is in the store. */
#pragma once

#include "maintain/removal.h"

/* Such as "5 min ago". */
char *items_format_age(gint64 then);

/* One line, which starts with `label`. `detail` may be NULL. */
void items_print(const char *label, const Item *item, const char *detail);

/* A Removal's `tell` that prints each outcome as it happens, or gathers JSON. */
typedef struct {
    json_t *items; /* with "outcome" and "detail" */
    gboolean print;
    gboolean failed;
    gboolean skipped;
} Outcomes;

void items_tell(Removal *removal, const Item *item, const char *outcome, const char *detail);
