#include "cli/cli.h"
#include "run/visit.h"

static gboolean execute(Invocation *invocation, GError **error)
{
    return run_export(invocation->context, invocation->args[0], invocation->args[1], error);
}

const CliCommand CLI_EXPORT = {
    .name = "export",
    .arguments = "GLOB [DEST]",
    .summary = "Copy outputs that stay inside to the checkout, or any to DEST",
    .examples = "Examples:\n"
                "  berth export '**/node_modules'\n"
                "  berth export target/release/app ~/bin\n",
    .min_args = 1,
    .max_args = 2,
    .execute = execute,
    .execute_nested = cli_refuse_nested,
};
