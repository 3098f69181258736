/* The back ends, as a table of what each can do. Code asks for a capability, never for a name. */
#pragma once

#include <glib.h>

typedef struct {
    const char *name;
    /* The back end has namespaces: mounts, a process tree and a loopback network of its own.
     * Without them a command runs among the host's own paths, and Landlock alone confines it. */
    gboolean isolates;
    /* A command sees the tree at one path in every checkout, so its outputs can be shared. */
    gboolean fixes_paths;
    /* The back end maps paths with a preload library, which some programs bypass. */
    gboolean preloads;
} Backend;

/* The default back end for NULL, and for a name that is not in the table. */
const Backend *backend_find(const char *name);
