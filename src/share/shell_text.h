/* Splits shell text that only strings plain commands together. */
#pragma once

#include <glib.h>

typedef enum {
    JOINT_END,
    JOINT_AND,
    JOINT_OR,
    JOINT_PIPE,
    JOINT_NEXT, /* ";" or a new line */
} Joint;

typedef struct {
    GPtrArray *words;   /* with a NULL after the last */
    GPtrArray *targets; /* the files that its output is sent to */
    Joint joint;        /* what follows the command */
} ShellCommand;

/* The ShellCommands; NULL if the text expands or reads anything, or has other syntax. */
GPtrArray *shell_text_split(const char *text);
