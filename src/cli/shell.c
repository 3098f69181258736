#include "cli/cli.h"

static gboolean execute(Invocation *invocation, GError **error)
{
    return cli_run(invocation, NULL, error);
}

const CliCommand CLI_SHELL = {
    .name = "shell",
    .summary = "Open your shell where a run would be",
    .examples = "Examples:\n"
                "  berth shell\n"
                "  berth shell --net --no-write-back\n",
    .takes = TAKES_SETTINGS | TAKES_COMMAND | TAKES_STATUS,
    .execute = execute,
    .execute_nested = cli_run_nested,
};
