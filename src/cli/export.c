#include "cli/cli.h"
#include "run/outputs.h"

static gboolean execute(Invocation *invocation, GError **error)
{
    return outputs_export(invocation->context, invocation->args[0], invocation->args[1], error);
}

const CliCommand CLI_EXPORT = {
    .name = "export",
    .arguments = "PATH [DEST]",
    .summary = "Copy an output of the last run to the checkout, or to DEST",
    .examples = "Examples:\n"
                "  berth export dist\n"
                "  berth export target/release/app ~/bin\n",
    .min_args = 1,
    .max_args = 2,
    .execute = execute,
};
