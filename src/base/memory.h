/* Page faults are most of what a large buffer costs. */
#pragma once

#include <glib.h>

/* Has the kernel provide, in one go, memory that the caller has allocated and is about to fill.
 * Does nothing for a small size, or where the kernel cannot. */
void memory_prepare(void *start, gsize size);
