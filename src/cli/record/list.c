#include "base/path.h"
#include "base/text.h"
#include "cli/console.h"
#include "cli/record/record.h"

typedef struct {
    gboolean json;
    gboolean every;
    guint count;
} Printer;

static gboolean print_version(const Version *version, gpointer data)
{
    Printer *printer = data;
    gboolean removed = !version_exists(version);
    if (removed && !printer->every)
        return TRUE;
    g_autofree char *entry = path_join(version->domain, version->name);
    g_autofree char *time = record_format_time(version->time);
    g_autofree char *size = removed ? g_strdup("removed") : text_format_size(version->size);
    if (printer->json)
        record_print_item(
            json_pack("{ss ss ss sI ss so sI ss sb}", "entry", entry, "domain", version->domain,
                      "name", version->name, "version", (json_int_t)version->number, "label",
                      label_name(version->label), "summary", json_text(version->summary), "bytes",
                      (json_int_t)version->size, "time", time, "removed", removed),
            &printer->count);
    else
        console_print("%-32s v%-3" G_GINT64_FORMAT " %-10s %10s%s%s", entry, version->number,
                      label_name(version->label), size, *version->summary ? "  " : "",
                      version->summary);
    return TRUE;
}

static gboolean execute(Invocation *invocation, GError **error)
{
    const char *asked = invocation->args[0];
    if (asked && !record_check_domain(asked, error)) {
        invocation->status = EXIT_USAGE;
        return FALSE;
    }
    g_autoptr(Database) database = record_open(invocation, error);
    g_autoptr(GPtrArray) domains = database ? entries_list_domains(database, error) : NULL;
    Printer printer = {invocation->json, cli_option(invocation, "versions") != NULL, 0};
    for (guint i = 0; domains && i < domains->len; i++)
        if ((!asked || g_str_equal(asked, domains->pdata[i])) &&
            !entries_list(database, domains->pdata[i], printer.every, print_version, &printer,
                          error))
            return FALSE;
    if (domains && printer.json)
        record_end_items(printer.count);
    return domains != NULL;
}

const CliCommand RECORD_LIST = {
    .name = "list",
    .arguments = "[DOMAIN]",
    .summary = "List the entries",
    .examples = "Example:\n"
                "  berth record list notes --versions\n",
    .takes = TAKES_NO_CONFIG | TAKES_JSON,
    .max_args = 1,
    .options = {{"versions", NULL, "Also earlier versions and removals"}},
    .execute = execute,
};
