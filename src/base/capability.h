/* The calling thread's effective capabilities, as a mask of 1 << CAP_*. Only the first 32 matter.
 */
#pragma once

#include <glib.h>
#include <linux/capability.h>

guint32 capabilities_get(void);

/* A capability that is dropped stays permitted, so it can be raised again. */
void capabilities_set(guint32 effective);
