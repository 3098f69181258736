#include <unistd.h>

#include "cli/cli.h"
#include "cli/console.h"
#include "policy/places.h"

/* The commands of `berth record` are a program of their own, so that no other run loads SQLite and
 * libfuse. */
static int delegate(char **argv)
{
    g_autofree char *program = places_beside_program("berth-record");
    argv[0] = program;
    execv(program, argv);
    console_say("cannot run '%s': %s", program, g_strerror(errno));
    return 1;
}

const CliCommand CLI_RECORD = {
    .name = "record",
    .summary = "Keep labelled notes, fixtures and secrets for runs, and see who read them",
    .delegate = delegate,
};
