/* Translates between paths inside and real ones, by whole components. Nothing here changes errno.
 * Each `buffer` has PATH_MAX bytes. */
#pragma once

#include <limits.h>
#include <stdbool.h>

/* Reads the table, unless that has been done. */
void map_load(void);

/* These return the table's whole variable, the library's path, and the path of the notes. NULL
 * without a table. */
const char *map_assignment(void);
const char *map_library(void);
const char *map_notes(void);

/* False for most paths that map_in() would leave alone, judging by the first component. */
bool map_concerns(const char *path);

/* `path` itself, or the real path in `buffer`. A relative one starts at `dir`. */
const char *map_in(int dir, const char *path, char *buffer);

/* A mapping within another is a symlink on disk. These two find such a symlink at the end of a real
 * path. map_may_be_link() judges by the last component. map_past_link() returns `real` itself or,
 * in `buffer`, what the link stands for. */
bool map_may_be_link(const char *real);
const char *map_past_link(int dir, const char *real, char *buffer);

/* Whether a real path lies in a mapping. */
bool map_holds(const char *real);

/* `real` itself, or the path inside in `buffer`. */
const char *map_out(const char *real, char *buffer);
