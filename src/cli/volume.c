#include <stdlib.h>

#include "base/error.h"
#include "cli/cli.h"
#include "cli/items.h"
#include "maintain/gc.h"

static gboolean execute(Invocation *invocation, GError **error)
{
    if (g_strcmp0(invocation->args[0], "rm") != 0 || !invocation->args[1]) {
        invocation->status = EXIT_USAGE;
        return error_set(
            error, "expected 'berth volume rm GROUP'; 'berth state --details' lists the volumes");
    }
    g_autoptr(json_t) items = json_array();
    Outcomes outcomes = {items, TRUE, FALSE, FALSE};
    Removal removal = {.tell = items_tell, .data = &outcomes};
    if (!gc_remove_shared_volume(invocation->context, invocation->args[1], &removal, error))
        return FALSE;
    invocation->status = outcomes.failed || outcomes.skipped ? EXIT_FAILURE : EXIT_SUCCESS;
    return TRUE;
}

const CliCommand CLI_VOLUME = {
    .name = "volume",
    .arguments = "rm [PROJECT/]GROUP",
    .summary = "Remove a volume that a project's checkouts share",
    .examples = "Example:\n"
                "  berth volume rm npm\n",
    .max_args = 2,
    .execute = execute,
};
