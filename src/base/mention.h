/* Absolute paths that are mentioned in a longer text, such as an option or a shell's script. */
#pragma once

#include <glib.h>

/* The first place from `from` on at which `text` has `path` as the start of a path, or NULL. It may
 * follow an option such as -I or "file://", but is never the tail of a longer path. */
const char *mention_find(const char *text, const char *from, const char *path);

/* Replaces the directory `from` by `to` wherever *text names it or something in it. */
void mention_move(char **text, const char *from, const char *to);

/* Whether a shell takes the text as it is, quoted or not. */
gboolean mention_is_plain(const char *text);
