/* Names that a command may have wanted, taken from its messages and its build files. A clue is not
 * trusted: remedy.h checks each one. */
#pragma once

#include "launch/task.h"

typedef enum {
    CLUE_VARIABLE,
    CLUE_MENTION, /* a path in a message */
    CLUE_READ,    /* a path that was looked for */
    CLUE_SEARCH,  /* a path that the user told a tool to search; `file` is the variable, if any */
    CLUE_WRITE,   /* a file that could not be written */
    CLUE_MKDIR,   /* a directory that could not be made */
} ClueKind;

typedef struct {
    ClueKind kind;
    char *text;
    char *file; /* the build file, relative to the workspace; NULL for a message */
} Clue;

typedef struct {
    const Task *task;
    int workspace;          /* the workspace as the command left it; under --live, the checkout */
    GPtrArray *list;        /* of Clue, the likeliest first */
    GPtrArray *directories; /* in the workspace: where a message's relative path may start */
    GHashTable *variables;  /* for clues_is_withheld() */
} Clues;

Clues clues_new(const Task *task);
void clues_clear(Clues *clues);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Clues, clues_clear)

/* Ignores a duplicate, and every clue beyond a limit. */
void clues_add(Clues *clues, ClueKind kind, const char *text, const char *file);

/* Whether the host has this variable, the command did not get it, and it could steer a build. */
gboolean clues_is_withheld(Clues *clues, const char *name);

/* Finds the next identifier at or after *cursor, copies it to `name`, and moves *cursor to its end.
 * Returns its start, or NULL. */
const char *clues_next_name(const char **cursor, GString *name);

/* messages.c. After a success, only the lines that complain count. */
void clues_read_messages(Clues *clues, const GString *messages, gboolean has_failed);

/* build_files.c. `opened` comes from a Sighting. */
void clues_read_build_files(Clues *clues, GHashTable *opened);

/* searched.c. Reads the command's arguments and variables. */
void clues_read_searched(Clues *clues);

/* The absolute path that the build directory is configured to install to, or NULL. */
char *clues_read_prefix(const Clues *clues);
