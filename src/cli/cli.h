/* What the commands share. Each command is one file that defines one CliCommand. */
#pragma once

#include "run/context.h"

enum {
    EXIT_USAGE = 2
};

typedef enum {
    TAKES_SETTINGS = 1 << 0, /* the flags of `run` */
    TAKES_COMMAND = 1 << 1,  /* flags end at the first other word; every failure is 125 */
    TAKES_JSON = 1 << 2,
    TAKES_NO_CONFIG = 1 << 3, /* works even where the config is broken */
} Takes;

typedef struct {
    Context *context;
    char **args; /* what is left after the flags */
    gboolean json;
    const char *option; /* the value of the command's own option: "" for a switch, NULL if absent */
    int status;         /* to exit with, if not the usual 0 or 1 */
} Invocation;

typedef struct {
    const char *name;
    const char *arguments;
    const char *summary;
    const char *examples;
    Takes takes;
    guint min_args;
    guint max_args;
    struct {
        const char *name;
        const char *placeholder; /* NULL for a switch */
        const char *help;
    } option;
    gboolean (*execute)(Invocation *invocation, GError **error);
} CliCommand;

extern const CliCommand CLI_RUN, CLI_SHELL, CLI_EXPORT, CLI_EXPLAIN, CLI_RESET, CLI_POLICY, CLI_WHY,
    CLI_INIT, CLI_TRUST, CLI_DOCTOR;

/* Parses the arguments, runs the command, and returns the exit status. argv[0] is its name. */
int cli_invoke(const CliCommand *command, char **argv);
