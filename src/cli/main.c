#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/console.h"

static const CliCommand *const COMMANDS[] = {
    &CLI_RUN,   &CLI_SHELL, &CLI_CHECK,  &CLI_VERIFY, &CLI_EXPORT, &CLI_EXPLAIN, &CLI_RESET,
    &CLI_PUSH,  &CLI_PULL,  &CLI_KEYGEN, &CLI_POLICY, &CLI_WHY,    &CLI_INIT,    &CLI_TRUST,
    &CLI_STATE, &CLI_GC,    &CLI_VOLUME, &CLI_FSCK,   &CLI_DOCTOR};

static void print_help(FILE *stream)
{
    fputs("Usage: berth COMMAND [OPTION...]\n\n"
          "Runs a build confined, with the source tree at one fixed path, so that each\n"
          "worktree and clone starts from the build of another.\n\nCommands:\n",
          stream);
    for (gsize i = 0; i < G_N_ELEMENTS(COMMANDS); i++)
        fprintf(stream, "  %-9s %s\n", COMMANDS[i]->name, COMMANDS[i]->summary);
    fputs("\nExamples:\n"
          "  berth run -- cargo build\n"
          "  berth run -- ./target/debug/app\n"
          "  berth check pr-123 -- make test\n"
          "  berth export target/debug/app ~/bin\n\n"
          "'berth COMMAND --help' lists a command's options.\n",
          stream);
}

/* Undoes what a careless parent can leave behind. */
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

static const CliCommand *find_command(const char *name)
{
    for (gsize i = 0; i < G_N_ELEMENTS(COMMANDS); i++)
        if (g_strcmp0(name, COMMANDS[i]->name) == 0)
            return COMMANDS[i];
    return NULL;
}

static int dispatch(int argc, char **argv)
{
    /* As with git, -C may come before the command. */
    if (argc > 3 && g_str_equal(argv[1], "-C")) {
        char *name = argv[3];
        argv[3] = argv[2];
        argv[2] = argv[1];
        argv[1] = name;
    }
    const char *word = argc > 1 ? argv[1] : NULL;
    if (find_command(word))
        return cli_invoke(find_command(word), argv + 1);
    if (g_strcmp0(word, "help") == 0 && find_command(argv[2]))
        return cli_invoke(find_command(argv[2]), (char *[]){argv[2], (char *)"--help", NULL});
    if (g_strcmp0(word, "--version") == 0) {
        puts("berth " BERTH_VERSION);
        return EXIT_SUCCESS;
    }
    if (word && !g_str_equal(word, "--help") && !g_str_equal(word, "-h") &&
        !g_str_equal(word, "help")) {
        console_say("'%s' is not a command; see 'berth --help'", word);
        return EXIT_USAGE;
    }
    print_help(word ? stdout : stderr);
    return word ? EXIT_SUCCESS : EXIT_USAGE;
}

int main(int argc, char **argv)
{
    settle_process();
    int status = dispatch(argc, argv);
    return fflush(stdout) == 0 || status != 0 ? status : EXIT_FAILURE;
}
