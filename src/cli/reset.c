#include "cli/cli.h"
#include "run/outputs.h"

static gboolean execute(Invocation *invocation, GError **error)
{
    return outputs_reset(invocation->context, error);
}

const CliCommand CLI_RESET = {
    .name = "reset",
    .summary = "Forget this checkout's build state",
    .examples = "Examples:\n"
                "  berth reset\n"
                "  berth reset -C ../other-worktree\n",
    .execute = execute,
};
