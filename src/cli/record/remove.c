#include "cli/record/record.h"

static gboolean execute(Invocation *invocation, GError **error)
{
    Version version;
    if (!version_parse_path(invocation->args[0], &version, error)) {
        invocation->status = EXIT_USAGE;
        return FALSE;
    }
    g_autoptr(Database) database = record_open(invocation, error);
    Writing writing = record_writing(NULL, NULL);
    return database && entries_write(database, &writing, NULL, &version, error);
}

const CliCommand RECORD_REMOVE = {
    .name = "rm",
    .arguments = "DOMAIN/NAME",
    .summary = "Remove an entry; its versions stay, for 'get --version' and replays",
    .examples = "Example:\n"
                "  berth record rm notes/old.md\n",
    .takes = TAKES_NO_CONFIG,
    .min_args = 1,
    .max_args = 1,
    .execute = execute,
};
