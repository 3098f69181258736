#include "record/log.h"
#include "cli/console.h"
#include "cli/record/record.h"

typedef struct {
    gboolean json;
    const char *run;
    guint count;
} Printer;

static void print_get(json_t *get, gpointer data)
{
    Printer *printer = data;
    g_autofree char *time = record_format_time(json_get_integer(get, "time"));
    if (!printer->json) {
        console_print("%s  %s  %-7s  %s v%" G_GINT64_FORMAT "  %s (%s)", time, printer->run,
                      json_get_boolean(get, "allowed") ? "allowed" : "REFUSED",
                      json_get_string(get, "entry"), json_get_integer(get, "version"),
                      json_get_string(get, "program"), json_get_string(get, "how"));
        return;
    }
    json_object_update_new(get, json_pack("{ss ss}", "time", time, "run", printer->run));
    record_print_item(json_incref(get), &printer->count);
}

static gboolean execute(Invocation *invocation, GError **error)
{
    const Store *store = record_open_store(invocation, error);
    const char *asked = cli_option(invocation, "run");
    g_autoptr(json_t) only = store && asked ? log_find(store, asked, error) : NULL;
    if (!store || (asked && !only))
        return FALSE;
    g_autoptr(json_t) runs = only ? json_pack("[O]", only) : log_list(store);
    Printer printer = {invocation->json, NULL, 0};
    for (size_t i = 0; i < json_array_size(runs); i++) {
        g_autoptr(GError) cause = NULL;
        printer.run = json_get_string(json_array_get(runs, i), "run");
        if (!log_read(store, printer.run, print_get, &printer, &cause)) {
            console_say("%s", cause->message);
            invocation->status = 1;
        }
    }
    if (printer.json)
        record_end_items(printer.count);
    return TRUE;
}

const CliCommand RECORD_LOG = {
    .name = "log",
    .summary = "List each get, run by run",
    .examples = "Example:\n"
                "  berth record log --run last --json\n",
    .takes = TAKES_NO_CONFIG | TAKES_JSON,
    .options = {{"run", "ID", "Only those of this run, or of the 'last'"}},
    .execute = execute,
};
