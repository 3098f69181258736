/* The programs that a command starts. Init gathers them in a string set, which becomes NULL for
 * good once one may have been missed. It sends them in one message at the end, so it never waits
 * for the launcher while the command runs. */
#pragma once

#include <glib.h>

/* Notes that `pid` has just been started as `path`. What is not an executable file is left out. */
void programs_note(GHashTable **programs, pid_t pid, const char *path);

/* Like programs_note(), for a process that works in `directory`. */
void programs_note_in(GHashTable **programs, const char *directory, const char *path);

void programs_give_up(GHashTable **programs);

/* Sends MESSAGE_PROGRAMS, unless `programs` is NULL. */
void programs_send(GHashTable *programs, int channel);

/* Reads and closes the descriptor of a MESSAGE_PROGRAMS, whose value is `size`. NULL on failure.
 * With `mappings`, real paths become paths inside. */
GHashTable *programs_receive(int fd, int size, const GArray *mappings);
