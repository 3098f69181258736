/* Starts the command's first program, and tells which file that was. */
#pragma once

#include <glib.h>
#include <limits.h>

#define EXEC_SHELL "/bin/sh"

/* The file that exec_search() tried last. */
typedef struct {
    char path[PATH_MAX];
    gboolean by_shell; /* the file is a script without "#!", given to EXEC_SHELL */
} Attempt;

/* Does what execvp() does, and returns its errno. Puts a second argv on the stack. */
int exec_search(char *const *argv, Attempt *attempt);
