#include "base/text.h"
#include "cli/record/record.h"
#include "record/host_mounts.h"
#include "record/server.h"

static gboolean execute(Invocation *invocation, GError **error)
{
    g_auto(Clearance) granted = clearance_new(LABEL_INTERNAL);
    const char *label = cli_option(invocation, "clearance");
    const GPtrArray *domains = cli_option_list(invocation, "record");
    gboolean understood = !label || label_parse(label, &granted.label, error);
    for (guint i = 0; understood && i < domains->len; i++) {
        understood = record_check_domain(domains->pdata[i], error);
        strings_add_once(granted.domains, domains->pdata[i]);
    }
    if (!understood) {
        invocation->status = EXIT_USAGE;
        return FALSE;
    }
    const Store *store = record_open_store(invocation, error);
    if (store)
        host_mounts_sweep(store->path);
    return store && server_serve_host(store, invocation->args[0], &granted,
                                      invocation->context->observer, error);
}

const CliCommand RECORD_MOUNT = {
    .name = "mount",
    .arguments = "DIR",
    .summary = "Serve the record on the host, for editors, until Ctrl-C",
    .examples = "Example:\n"
                "  berth record mount ~/record --record notes\n",
    .takes = TAKES_NO_CONFIG,
    .min_args = 1,
    .max_args = 1,
    .options = {{"record", "DOMAIN", "Only this domain; can be repeated"},
                {"clearance", LABEL_CHOICES, "The highest label to serve; default internal"}},
    .execute = execute,
};
