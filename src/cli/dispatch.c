#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/cli.h"
#include "cli/console.h"

static void print_help(const CliProgram *program, FILE *stream)
{
    fprintf(stream, "Usage: %s COMMAND [OPTION...]\n\n%s\n\nCommands:\n", program->name,
            program->summary);
    for (const CliCommand *const *command = program->commands; *command; command++)
        fprintf(stream, "  %-9s %s\n", (*command)->name, (*command)->summary);
    fprintf(stream, "\nExamples:\n%s\n'%s COMMAND --help' lists a command's options.\n",
            program->examples, program->name);
}

/* Resets what a parent may have left in a bad state, such as closed standard streams. */
static void settle_process(void)
{
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 &&
            open("/dev/null", O_RDWR) != fd) /* NOLINT(android-cloexec-open) */
            exit(EXIT_FAILURE);
    signal(SIGCHLD, SIG_DFL);
    /* A reader that goes away must not stop a write-back. */
    sigset_t broken_pipe;
    sigemptyset(&broken_pipe);
    sigaddset(&broken_pipe, SIGPIPE);
    sigprocmask(SIG_BLOCK, &broken_pipe, NULL);
}

const CliCommand *cli_find_command(const CliProgram *program, const char *name)
{
    const CliCommand *const *command = program->commands;
    while (*command && g_strcmp0(name, (*command)->name) != 0)
        command++;
    return *command;
}

static void reject(const CliProgram *program, const char *word)
{
    g_autofree char *typed = g_ascii_strdown(word, -1);
    const char *nearest = NULL;
    guint best = MIN((guint)strlen(typed), 3); /* "make" is not a typo for any command */
    for (const CliCommand *const *command = program->commands; *command; command++) {
        guint distance = text_distance(typed, (*command)->name);
        if (distance < best) {
            best = distance;
            nearest = (*command)->name;
        }
    }
    g_autofree char *installed =
        cli_find_command(program, "run") ? g_find_program_in_path(word) : NULL;
    if (installed && best > 1)
        console_say("'%s' is not a command; did you mean 'berth run -- %s'?", word, word);
    else if (nearest)
        console_say("'%s' is not a command; did you mean '%s %s'?", word, program->name, nearest);
    else
        console_say("'%s' is not a command; see '%s --help'", word, program->name);
}

static int dispatch(const CliProgram *program, int argc, char **argv)
{
    /* As with git, -C may come before the command. */
    if (argc > 3 && g_str_equal(argv[1], "-C")) {
        char *name = argv[3];
        argv[3] = argv[2];
        argv[2] = argv[1];
        argv[1] = name;
    }
    const char *word = argc > 1 ? argv[1] : NULL;
    if (cli_find_command(program, word))
        return cli_invoke(program, cli_find_command(program, word), argv + 1);
    if (g_strcmp0(word, "help") == 0 && cli_find_command(program, argv[2]))
        return cli_invoke(program, cli_find_command(program, argv[2]),
                          (char *[]){argv[2], (char *)"--help", NULL});
    if (g_strcmp0(word, "__complete") == 0)
        return cli_complete(program, argv + 2);
    if (g_strcmp0(word, "--version") == 0) {
        puts("berth " BERTH_VERSION);
        return EXIT_SUCCESS;
    }
    if (word && !g_str_equal(word, "--help") && !g_str_equal(word, "-h") &&
        !g_str_equal(word, "help")) {
        reject(program, word);
        return EXIT_USAGE;
    }
    print_help(program, word ? stdout : stderr);
    return word ? EXIT_SUCCESS : EXIT_USAGE;
}

int cli_main(const CliProgram *program, int argc, char **argv)
{
    settle_process();
    int status = dispatch(program, argc, argv);
    return fflush(stdout) == 0 || status != 0 ? status : EXIT_FAILURE;
}
