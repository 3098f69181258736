#include "check/check.h"
#include "base/error.h"
#include "check/execute.h"
#include "cli/cli.h"
#include "cli/console.h"
#include "launch/arguments.h"
#include "policy/network.h"

static void print_table(const json_t *reports)
{
    console_print("%-12s  %-7s  %4s  %8s  %s", "COMMIT", "VERDICT", "EXIT", "TIME", "SUBJECT");
    for (size_t i = 0; i < json_array_size(reports); i++) {
        const json_t *report = json_array_get(reports, i);
        double ms = json_real_value(json_object_get(json_object_get(report, "times"), "total_ms"));
        console_print("%-12.12s  %-7s  %4d  %7.1fs  %s", json_get_string(report, "commit"),
                      json_get_string(report, "verdict"), (int)json_get_integer(report, "exit"),
                      ms / 1000, json_get_string(report, "subject"));
    }
}

static gboolean execute(Invocation *invocation, GError **error)
{
    g_autoptr(Settings) hosts = settings_new();
    const GPtrArray *typed = cli_option_list(invocation, "prepare-host");
    for (guint i = 0; i < typed->len; i++)
        if (!settings_add(hosts, KEY_ALLOW_HOSTS, typed->pdata[i], ORIGIN_PREPARE_HOST, NULL,
                          error))
            return error_prefix(error, "--prepare-host");
    CheckRequest request = {
        .revision = invocation->args[0] ? invocation->args[0] : "HEAD",
        .argv = invocation->command,
        .git = cli_option(invocation, "git") != NULL,
        .warm = cli_option(invocation, "warm") != NULL,
        .prepare = cli_option(invocation, "prepare"),
        .prepare_net = cli_option(invocation, "prepare-net") != NULL,
        .prepare_hosts = hosts,
        .prepare_inputs = cli_option_list(invocation, "prepare-input"),
        .pins = cli_option_list(invocation, "pin"),
        .without = cli_option_list(invocation, "without"),
        .pin_from = cli_option(invocation, "pin-from"),
    };
    if (!request.prepare &&
        (request.prepare_net || hosts->len > 0 || request.prepare_inputs->len > 0))
        return error_set(error, "--prepare-net, --prepare-host and --prepare-input need --prepare");
    if (request.prepare_net && hosts->len > 0)
        return error_set(error,
                         "--prepare-net allows every host, so it cannot go with --prepare-host");
    if (cli_option_list(invocation, "prepare")->len > 1)
        return error_set(error, "--prepare is given twice; join the steps with &&");
    if (request.prepare && request.warm)
        return error_set(
            error, "--warm brings the snapshot's dependencies, so it cannot go with --prepare");

    if (!arguments_refuse_pipes(request.argv, error))
        return FALSE;

    Exit exit = {0};
    g_autoptr(json_t) reports = check_execute(invocation->context, &request, &exit, error);
    if (!reports)
        return FALSE;
    if (check_is_range(&request) && *json_get_string(json_array_get(reports, 0), "commit"))
        print_table(reports);
    invocation->status = exit.status;
    invocation->ended_by_ctrl_c = exit.by_ctrl_c;
    return TRUE;
}

const CliCommand CLI_CHECK = {
    .name = "check",
    .arguments = "[REV | A..B] -- COMMAND...",
    .summary = "Say whether exactly this commit passes a command",
    .examples = "Examples:\n"
                "  berth check -- make test\n"
                "  berth check main..topic -- cargo test\n"
                "  berth check pr-123 --pin tsconfig.json --input node_modules -- tsc\n"
                "  berth check --prepare 'npm ci' --prepare-net -- npm test\n",
    .takes = TAKES_SETTINGS | TAKES_DASHES | TAKES_STATUS | TAKES_USER_CONFIG,
    .help_flags = HELP_ACCESS,
    .max_args = 1,
    .options =
        {
            {"git", NULL, "Provide a read-only .git"},
            {"warm", NULL, "Start from a snapshot of a trusted run"},
            {"pin", "PATH", "Take this path from your HEAD instead"},
            {"pin-from", "REV", "Take pinned paths from this commit"},
            {"without", "PATH", "Leave out this submodule"},
            {"prepare", "COMMAND", "Run this install first, and cache what it makes"},
            {"prepare-net", NULL, "Give that install the network"},
            {"prepare-host", "NAME[:PORT]", "Give that install one host"},
            {"prepare-input", "PATH", "Let that install see one more path"},
        },
    .execute = execute,
    .execute_nested = cli_refuse_nested,
};
