#include "run/run.h"
#include "base/error.h"
#include "cli/cli.h"
#include "run/nested.h"

gboolean cli_run(Invocation *invocation, char *const *argv, GError **error)
{
    Exit exit = {0};
    gboolean done = run_execute(invocation->context, argv, &exit, error);
    invocation->status = exit.status;
    invocation->ended_by_ctrl_c = exit.by_ctrl_c;
    return done;
}

gboolean cli_run_nested(Invocation *invocation, const Settings *flags, GError **error)
{
    invocation->status = nested_execute(flags, *invocation->args ? invocation->args : NULL, error);
    return FALSE;
}

gboolean cli_refuse_nested(G_GNUC_UNUSED Invocation *invocation,
                           G_GNUC_UNUSED const Settings *flags, GError **error)
{
    return error_set(error, "this command does not work within a run; start it outside");
}

static gboolean execute(Invocation *invocation, GError **error)
{
    return cli_run(invocation, invocation->args, error);
}

const CliCommand CLI_RUN = {
    .name = "run",
    .arguments = "-- COMMAND...",
    .summary = "Run a command confined, starting from the nearest build",
    .examples = "Examples:\n"
                "  berth run -- cargo build\n"
                "  berth run --net -- npm ci\n"
                "  berth run --input .env -- npm run build\n",
    .takes = TAKES_SETTINGS | TAKES_COMMAND | TAKES_STATUS,
    .min_args = 1,
    .max_args = G_MAXUINT,
    .execute = execute,
    .execute_nested = cli_run_nested,
};
