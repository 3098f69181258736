#include "base/file.h"
#include "base/text.h"
#include "cli/cli.h"
#include "cli/console.h"
#include "cli/items.h"
#include "maintain/gc.h"
#include "maintain/summary.h"
#include "store/tally.h"

static void print_totals(gint64 bytes, gint64 kept, gint64 max_size, const Tally *tally)
{
    g_autofree char *used = text_format_size(bytes + kept);
    g_autofree char *set_aside = text_format_size(kept);
    g_autofree char *limit = text_format_size(max_size);
    console_print("Disk used: %s, of which %s is kept from write-backs; max_size is %s%s", used,
                  set_aside, limit, bytes + kept > max_size ? ", which is passed" : "");
    console_print("Starts: %" G_GINT64_FORMAT " warm, %" G_GINT64_FORMAT
                  " cold; time saved: %.1f s",
                  tally->warm, tally->cold, (double)tally->saved_ms / 1000);
}

static void print_project(const ProjectSummary *summary)
{
    g_autofree char *size = text_format_size(summary->bytes);
    g_autofree char *age = items_format_age(summary->last_use);
    g_autoptr(GString) notes = g_string_new(summary->is_current ? " (this project)" : NULL);
    if (summary->orphans > 0)
        g_string_append_printf(notes, "; %u checkout%s gone", summary->orphans,
                               text_plural(summary->orphans));
    if (summary->unsafe > 0)
        g_string_append_printf(notes, "; %u unsafe item%s", summary->unsafe,
                               text_plural(summary->unsafe));
    console_print("%10s  %9u  %9u  %11s  %s%s", size, summary->checkouts, summary->snapshots, age,
                  summary->name, notes->str);
}

static void print_items(const ProjectSummary *summary, const char *filter)
{
    gboolean is_first = TRUE;
    for (guint i = 0; i < summary->items->len; i++) {
        const Item *item = summary->items->pdata[i];
        if (!item_matches(item, filter))
            continue;
        if (is_first)
            console_print("%s:", summary->name);
        is_first = FALSE;
        items_print("  ", item, item->reason ? item->reason : item->in_use ? "in use" : NULL);
    }
}

static void print_projects(const Catalog *catalog, gboolean details, const char *filter)
{
    g_autoptr(GPtrArray) summaries = summary_list(catalog);
    if (summaries->len == 0)
        return;
    console_print("%10s  %9s  %9s  %11s  %s", "SIZE", "CHECKOUTS", "SNAPSHOTS", "LAST USED",
                  "PROJECT");
    guint orphans = 0;
    for (guint i = 0; i < summaries->len; i++) {
        const ProjectSummary *summary = summaries->pdata[i];
        print_project(summary);
        orphans += summary->orphans;
    }
    console_print("%s", "");
    for (guint i = 0; details && i < summaries->len; i++)
        print_items(summaries->pdata[i], filter);
    if (details)
        console_print("%s", "");
    else
        console_print("'berth state --details' lists each workspace, snapshot and volume.");
    if (orphans > 0)
        console_print("'berth gc --orphans --apply' frees what the checkouts that have gone left.");
}

static gboolean execute(Invocation *invocation, GError **error)
{
    Context *context = invocation->context;
    auto_fd int hold = -1;
    g_autoptr(Catalog) catalog = gc_survey(context, &hold, error);
    if (!catalog)
        return FALSE;
    fd_close(&hold);
    g_autoptr(json_t) items = json_array();
    const char *filter = invocation->args[0];
    for (guint i = 0; invocation->json && i < catalog->items->len; i++)
        if (item_matches(catalog->items->pdata[i], filter))
            json_array_append_new(items, item_to_json(catalog->items->pdata[i]));
    if (!invocation->json)
        print_projects(catalog, filter || cli_option(invocation, "details"), filter);

    gint64 kept = catalog->kept, max_size = context_max_size(context);
    Tally tally = tally_read(context->store);
    g_autoptr(json_t) json = json_pack(
        "{si sO s{sI sI sI sI sI sI sb}}", "version", JSON_FORMAT_VERSION, "items", items, "totals",
        "bytes", (json_int_t)catalog->bytes + kept, "kept_bytes", (json_int_t)kept, "max_size",
        (json_int_t)max_size, "warm", (json_int_t)tally.warm, "cold", (json_int_t)tally.cold,
        "saved_ms", (json_int_t)tally.saved_ms, "over_max_size", catalog->bytes + kept > max_size);
    if (invocation->json)
        console_print_json(json);
    else
        print_totals(catalog->bytes, kept, max_size, &tally);
    return TRUE;
}

const CliCommand CLI_STATE = {
    .name = "state",
    .arguments = "[FILTER]",
    .summary = "Show what the store holds for each project",
    .examples = "FILTER lists the items of one group, or those that one tool made.\n\nExamples:\n"
                "  berth state\n"
                "  berth state --details\n"
                "  berth state cargo --json\n",
    .takes = TAKES_JSON | TAKES_USER_CONFIG,
    .max_args = 1,
    .options = {{"details", NULL, "Also list each workspace, snapshot and volume"}},
    .execute = execute,
};
