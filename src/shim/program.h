/* Starts a program, given its path inside. */
#pragma once

/* Execs or spawns the real path. Returns 0 or an errno value. */
typedef int (*StartFunc)(const char *real, char *const *argv, char *const *environment, void *data);

typedef struct {
    StartFunc start;
    void *data;
    const char *directory; /* the child's real working directory, or NULL for this process's */
} Starter;

/* Handles the environment, "#!" lines and library search paths, and notes a program that bypasses
 * the library. Returns what `start` does, or another errno value. */
int program_start(const Starter *starter, const char *path, char *const *argv,
                  char *const *environment);

/* Like program_start(), for a name that is searched on PATH, as execvp() does. */
int program_search(const Starter *starter, const char *name, char *const *argv,
                   char *const *environment);
