/* The work of the relay's process: one loop moves all data, and short threads dial. */
#pragma once

#include "base/json.h"
#include "sandbox/net/doors.h"

/* Serves until `control` is readable, and then passes on what the command has left to deliver.
 * Returns the report's "refused", "failed" and "truncated", or NULL if it could not start. Threads
 * may still be dialling, so the caller has to exit. */
json_t *serve_doors(const Doors *doors, const Policy *policy, int inside, int control);
