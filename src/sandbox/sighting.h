/* What a command was seen to do. */
#pragma once

#include <glib.h>

typedef struct {
    /* Two string sets, each NULL if that is not known. */
    /* The files and directories that were opened, relative to the workspace ("" is its root). */
    GHashTable *opened;
    /* The programs that were started, by their absolute paths inside. */
    GHashTable *programs;

    /* The end of what the command wrote to a relayed stderr or a terminal. A path in the workspace
     * is as the policy has it. */
    GString *messages;
    GPtrArray *outlived; /* the names of the processes that were ended after the command */
    GPtrArray *written;  /* the `probed` paths that were written; a directory ends in a slash */
} Sighting;

void sighting_clear(Sighting *sighting);
