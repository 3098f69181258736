#include <stdlib.h>

#include "base/error.h"
#include "base/file.h"
#include "check/verify.h"
#include "cli/cli.h"
#include "cli/console.h"
#include "launch/arguments.h"

static void print_list(const json_t *result, const char *name, const char *label)
{
    const json_t *paths = json_object_get(result, name);
    for (size_t i = 0; i < json_array_size(paths); i++)
        console_print("%-10s %s", label, json_string_value(json_array_get(paths, i)));
}

static gboolean execute(Invocation *invocation, GError **error)
{
    if (!arguments_refuse_pipes(invocation->args, error))
        return FALSE;
    /* Standard output is for the findings, so the builds write to standard error. */
    auto_fd int output = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3);
    if (output < 0 || dup2(STDERR_FILENO, STDOUT_FILENO) < 0)
        return error_errno(error, "cannot redirect the builds' output");
    g_autoptr(json_t) result = verify_builds(invocation->context, invocation->args, error);
    if (!result ||
        (dup2(output, STDOUT_FILENO) < 0 && !error_errno(error, "cannot restore standard output")))
        return FALSE;
    gboolean ok = json_get_boolean(result, "ok");
    invocation->status = ok ? EXIT_SUCCESS : EXIT_FAILURE;
    if (invocation->json) {
        console_print_json(result);
        return TRUE;
    }
    print_list(result, "differing", "differs");
    print_list(result, "left_over", "left over");
    print_list(result, "missing", "missing");
    print_list(result, "unstable", "unstable");
    console_print("The warm build %s a cold one%s.", ok ? "equals" : "is not the same as",
                  json_array_size(json_object_get(result, "unstable"))
                      ? "; two cold builds do not agree on what is marked unstable"
                      : "");
    return TRUE;
}

const CliCommand CLI_VERIFY = {
    .name = "verify",
    .arguments = "-- COMMAND...",
    .summary = "Build warm and cold, and list the outputs that differ",
    .examples = "Examples:\n"
                "  berth verify -- make\n"
                "  berth verify -- sh -c 'cmake -B build && cmake --build build'\n",
    .takes = TAKES_SETTINGS | TAKES_COMMAND | TAKES_JSON,
    .min_args = 1,
    .max_args = G_MAXUINT,
    .execute = execute,
    .execute_nested = cli_refuse_nested,
};
