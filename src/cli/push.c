#include "remote/client/push.h"
#include "cli/cli.h"
#include "cli/console.h"
#include "maintain/upkeep.h"

static gboolean execute(Invocation *invocation, GError **error)
{
    g_autoptr(json_t) pushed =
        push_execute(invocation->context, cli_option(invocation, "force") != NULL, error);
    if (invocation->context->policy)
        upkeep_schedule(invocation->context);
    if (pushed && invocation->json)
        console_print_json(pushed);
    return pushed != NULL;
}

const CliCommand CLI_PUSH = {
    .name = "push",
    .summary = "Publish this checkout's last build on a remote",
    .examples = "Examples:\n"
                "  berth push --remote s3://builds/app\n"
                "  berth push --remote file:///mnt/cache --dirty\n",
    .takes = TAKES_SETTINGS | TAKES_JSON,
    .help_flags = HELP_REMOTES,
    .options = {{"force", NULL, "Also send what the remote seems to have"}},
    .execute = execute,
};
