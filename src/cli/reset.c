#include "cli/cli.h"
#include "run/visit.h"

static gboolean execute(Invocation *invocation, GError **error)
{
    return run_reset(invocation->context, cli_option(invocation, "project") != NULL, error);
}

const CliCommand CLI_RESET = {
    .name = "reset",
    .summary = "Forget this checkout's outputs",
    .examples = "Examples:\n"
                "  berth reset\n"
                "  berth reset -C ../other-worktree\n"
                "  berth reset --project\n",
    .options =
        {
            {"project", NULL, "Forget all of the project's snapshots too"},
        },
    .execute = execute,
    .execute_nested = cli_refuse_nested,
};
