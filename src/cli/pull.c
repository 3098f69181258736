#include "remote/client/pull.h"
#include "base/text.h"
#include "cli/cli.h"
#include "cli/console.h"
#include "maintain/upkeep.h"

static gboolean execute(Invocation *invocation, GError **error)
{
    g_autoptr(json_t) pulled = pull_execute(invocation->context, error);
    if (pulled)
        upkeep_schedule(invocation->context);
    if (!pulled)
        return FALSE;
    g_autofree char *size = text_format_size(json_get_integer(pulled, "received_bytes"));
    observer_tell(invocation->context->observer, NOTICE_STATUS,
                  "pulled snapshot %.8s from '%s': %s received",
                  json_get_string(pulled, "snapshot"), json_get_string(pulled, "remote"), size);
    if (invocation->json)
        console_print_json(pulled);
    return TRUE;
}

const CliCommand CLI_PULL = {
    .name = "pull",
    .summary = "Fetch the nearest build from a remote",
    .examples = "A run that would be cold does this by itself.\n\nExamples:\n"
                "  berth pull --remote https://cache.example.org/app\n",
    .takes = TAKES_SETTINGS | TAKES_JSON,
    .help_flags = HELP_REMOTES,
    .execute = execute,
};
