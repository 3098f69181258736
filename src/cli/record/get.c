#include "base/error.h"
#include "base/file.h"
#include "cli/record/record.h"

static gboolean execute(Invocation *invocation, GError **error)
{
    const char *entry = invocation->args[0], *asked = cli_option(invocation, "version");
    gint64 number = ENTRIES_NOW;
    Version named, version;
    if (!version_parse_path(entry, &named, error) ||
        (asked && !g_ascii_string_to_signed(asked, 10, 1, G_MAXINT64, &number, NULL) &&
         !error_set(error, "--version: '%s' is no number from 1 up", asked))) {
        invocation->status = EXIT_USAGE;
        return FALSE;
    }
    g_autoptr(Database) database = record_open(invocation, error);
    if (!database ||
        !entries_find(database, named.domain, named.name, ENTRIES_NOW, number, &version, error))
        return FALSE;
    if (!version.id)
        return error_set(error, "there is no entry '%s'; see 'berth record list'", entry);
    if (!version_exists(&version) || (asked && version.number != number))
        return error_set(error, "'%s' %s; see 'berth record list --versions'", entry,
                         asked ? "has no content of that version" : "has been removed");
    g_autoptr(GBytes) content = content_load(database, version.hash, version.size, error);
    return content && (fd_write_all(STDOUT_FILENO, g_bytes_get_data(content, NULL),
                                    g_bytes_get_size(content)) ||
                       errno == EPIPE || error_errno(error, "cannot write '%s'", entry));
}

const CliCommand RECORD_GET = {
    .name = "get",
    .arguments = "DOMAIN/NAME",
    .summary = "Print an entry",
    .examples = "Example:\n"
                "  berth record get notes/deploy.md --version 2\n",
    .takes = TAKES_NO_CONFIG,
    .min_args = 1,
    .max_args = 1,
    .options = {{"version", "N", "An earlier one"}},
    .execute = execute,
};
