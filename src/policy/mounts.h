/* The host's mount table. */
#pragma once

#include <glib.h>

typedef struct {
    guint64 id;
    char *device; /* "major:minor" */
    char *root;   /* the directory of the filesystem that is mounted */
    char *point;
    char *type;
    char *source;
    char *options; /* the filesystem's */
} Mount;

/* In order of mounting; empty if it cannot be read. */
GPtrArray *mounts_read(void);
GPtrArray *mounts_parse(const char *text);

/* The other paths at which bind mounts show the resolved `path`, or something below it. */
GPtrArray *mounts_find_aliases(const GPtrArray *mounts, const char *path);
