/* What the commands share. Each command is one file that defines one CliCommand. */
#pragma once

#include "launch/context.h"

enum {
    EXIT_USAGE = 2,
    MAX_OPTIONS = 9,
};

typedef enum {
    TAKES_SETTINGS = 1 << 0, /* the flags of `run` */
    TAKES_COMMAND = 1 << 1,  /* flags end at the first other word */
    TAKES_JSON = 1 << 2,
    TAKES_NO_CONFIG = 1 << 3, /* works even where the config is broken */
    TAKES_DASHES = 1 << 4,    /* a command may follow "--" */
    TAKES_STATUS = 1 << 5,    /* it exits with a command's status, so its own failures are 125 */
    /* Reads only the user's config; the command weighs the repository's. */
    TAKES_USER_CONFIG = 1 << 6,
} Takes;

typedef struct {
    Context *context;
    char **args; /* what is left after the flags */
    gboolean json;
    char **command;           /* what follows "--", for TAKES_DASHES; else NULL */
    GHashTable *options;      /* name -> the values given; "" for a switch */
    int status;               /* the exit status, if not the usual 0 or 1 */
    gboolean ended_by_ctrl_c; /* Ctrl-C killed the command */
} Invocation;

typedef struct {
    const char *name;
    const char *placeholder; /* NULL for a switch */
    const char *help;
} CliOption;

/* Which flags of a run a command's --help lists. --help-all lists them all. */
typedef enum {
    HELP_DAILY,
    HELP_ACCESS,
    HELP_REMOTES,
} HelpFlags;

typedef struct {
    const char *name;
    const char *arguments;
    const char *summary;
    const char *examples;
    Takes takes;
    HelpFlags help_flags;
    guint min_args;
    guint max_args;
    CliOption options[MAX_OPTIONS];
    gboolean (*execute)(Invocation *invocation, GError **error);
    /* Takes the place of `execute` within a run, where there is no store and no context. */
    gboolean (*execute_nested)(Invocation *invocation, const Settings *flags, GError **error);
    int (*delegate)(char **argv); /* takes the place of all but the name and the summary */
} CliCommand;

typedef struct {
    const char *name;
    const char *summary;
    const char *examples;
    const CliCommand *const *commands; /* ends with NULL */
} CliProgram;

extern const CliProgram CLI_PROGRAM;

int cli_main(const CliProgram *program, int argc, char **argv);
const CliCommand *cli_find_command(const CliProgram *program, const char *name);

/* The options that a command takes, as CliOptions. */
GArray *cli_list_options(const CliCommand *command);

/* The short form of an option, or 0. */
char cli_option_letter(const CliOption *option);

/* Prints --help, or with `all` --help-all. `name` is the program's and the command's. */
void cli_print_help(const char *name, const CliCommand *command, gboolean all);

/* Prints what can stand in the place of the last of `words`, for the shells' completion scripts: a
 * line of a word, a tab and a description for each; or ":files"; or ":command" and the number of
 * words before the command that is to be run. */
int cli_complete(const CliProgram *program, char **words);

extern const CliCommand CLI_RUN, CLI_SHELL, CLI_EXPORT, CLI_EXPLAIN, CLI_RESET, CLI_POLICY, CLI_WHY,
    CLI_INIT, CLI_TRUST, CLI_DOCTOR, CLI_CHECK, CLI_VERIFY, CLI_STATE, CLI_GC, CLI_VOLUME, CLI_FSCK,
    CLI_PUSH, CLI_PULL, CLI_KEYGEN, CLI_RECORD;

/* Parses the arguments, runs the command, and returns the exit status. argv[0] is its name. */
int cli_invoke(const CliProgram *program, const CliCommand *command, char **argv);

/* `berth run`, or with a NULL `argv` `berth shell`. */
gboolean cli_run(Invocation *invocation, char *const *argv, GError **error);

/* Like cli_run(), within a run. Returns only on failure. */
gboolean cli_run_nested(Invocation *invocation, const Settings *flags, GError **error);
/* For a command that needs the user's store, or a sandbox of its own. */
gboolean cli_refuse_nested(Invocation *invocation, const Settings *flags, GError **error);

/* The last value of one of the command's own options, or NULL. */
const char *cli_option(const Invocation *invocation, const char *name);
const GPtrArray *cli_option_list(const Invocation *invocation, const char *name);
