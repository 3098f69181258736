#include <stdlib.h>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "cli/cli.h"
#include "cli/console.h"
#include "cli/items.h"
#include "maintain/gc.h"
#include "policy/quantity.h"

static void print_totals(const GcRequest *request, gint64 before, gint64 after, gint64 kept)
{
    g_autofree char *freed = text_format_size(MAX(before - after, 0));
    g_autofree char *left = text_format_size(after);
    console_print(request->apply ? "Freed %s; %s left."
                                 : "A dry run: --apply would free %s and leave %s.",
                  freed, left);
    if (request->max_size >= 0 && after + kept > request->max_size)
        console_print("That is over the limit: the rest is volumes, workspaces, what is "
                      "in use or needed by those, and files kept from write-backs.");
}

static gboolean execute(Invocation *invocation, GError **error)
{
    GcRequest request = {.filter = invocation->args[0],
                         .orphans = cli_option(invocation, "orphans") != NULL,
                         .max_size = -1,
                         .apply = cli_option(invocation, "apply") != NULL,
                         .here = invocation->context->checkout};
    const char *size = cli_option(invocation, "max-size");
    if (g_strcmp0(size, "0") == 0) {
        request.max_size = 0;
    } else if (size && !quantity_parse(QUANTITY_SIZE, size, &request.max_size, error)) {
        invocation->status = EXIT_USAGE;
        return error_prefix(error, "--max-size");
    }
    auto_fd int hold = -1;
    g_autoptr(Catalog) catalog = gc_survey(invocation->context, &hold, error);
    if (!catalog)
        return FALSE;
    g_autoptr(json_t) items = json_array();
    Outcomes outcomes = {items, !invocation->json, FALSE, FALSE};
    Removal removal = {.store = catalog->store,
                       .current = catalog->store->checkout_dir,
                       .tell = items_tell,
                       .data = &outcomes};
    gint64 left = gc_collect(catalog, &request, &removal);
    invocation->status = outcomes.failed ? EXIT_FAILURE : EXIT_SUCCESS;

    g_autoptr(json_t) json =
        json_pack("{si sb sO sI sI}", "version", JSON_FORMAT_VERSION, "applied", request.apply,
                  "items", items, "freed_bytes", (json_int_t)MAX(catalog->bytes - left, 0),
                  "left_bytes", (json_int_t)left);
    if (invocation->json)
        console_print_json(json);
    else
        print_totals(&request, catalog->bytes, left, catalog->kept);
    return TRUE;
}

const CliCommand CLI_GC = {
    .name = "gc",
    .arguments = "[FILTER]",
    .summary = "Remove this checkout's workspace and volumes, or orphans; a dry run by default",
    .examples = "FILTER is a group, or a tool that made a build.\n\nExamples:\n"
                "  berth gc --orphans\n"
                "  berth gc --orphans --max-size 5G --apply\n"
                "  berth gc home --apply\n",
    .takes = TAKES_JSON | TAKES_NO_CONFIG,
    .max_args = 1,
    .options =
        {
            {"orphans", NULL, "Select what is left of checkouts and projects that have gone"},
            {"max-size", "SIZE", "Select the least recently used snapshots until the store fits"},
            {"apply", NULL, "Remove what is selected"},
        },
    .execute = execute,
};
