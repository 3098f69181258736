#include "run/run.h"
#include "cli/cli.h"

static gboolean execute(Invocation *invocation, GError **error)
{
    return run_execute(invocation->context, invocation->args, &invocation->status, error);
}

const CliCommand CLI_RUN = {
    .name = "run",
    .arguments = "-- COMMAND...",
    .summary = "Run a command confined, starting from the nearest build",
    .examples = "Examples:\n"
                "  berth run -- cargo build\n"
                "  berth run --net -- npm ci\n"
                "  berth run --input .env --export dist -- npm run build\n",
    .takes = TAKES_SETTINGS | TAKES_COMMAND | TAKES_STATUS,
    .min_args = 1,
    .max_args = G_MAXUINT,
    .execute = execute,
};
