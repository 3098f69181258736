#include "base/error.h"
#include "base/file.h"
#include "cli/console.h"
#include "cli/record/record.h"
#include "record/requests.h"

static gboolean write_inside(const char *entry, const Writing *writing, int fd, Version *version,
                             GError **error)
{
    g_autoptr(json_t) request =
        json_pack("{ss so so}", "entry", entry, "label", json_text(writing->label), "summary",
                  json_text(writing->summary));
    g_autoptr(json_t) answer = requests_send(record_socket(), request, fd, error);
    version->number = json_get_integer(answer, "version");
    version->label = label_from_name(json_get_string(answer, "label"));
    return answer != NULL;
}

static gboolean write_on_host(Invocation *invocation, const Writing *writing, int fd,
                              Version *version, GError **error)
{
    g_autoptr(Database) database = record_open(invocation, error);
    g_autoptr(Content) content = database ? content_read(database->store, fd, error) : NULL;
    return content && entries_write(database, writing, content, version, error);
}

static gboolean execute(Invocation *invocation, GError **error)
{
    const char *entry = invocation->args[0], *file = cli_option(invocation, "file");
    Writing writing =
        record_writing(cli_option(invocation, "label"), cli_option(invocation, "summary"));
    Version version;
    if (!version_parse_path(entry, &version, error) ||
        (writing.label && !label_parse(writing.label, &version.label, error))) {
        invocation->status = EXIT_USAGE;
        return FALSE;
    }
    auto_fd int fd =
        file ? open(file, O_RDONLY | O_CLOEXEC | O_NOCTTY) : fcntl(0, F_DUPFD_CLOEXEC, 0);
    if (fd < 0)
        return error_errno(error, "cannot read '%s'", file ? file : "stdin");
    if (isatty(fd))
        console_say("type the content, then Ctrl-D");
    if (!(record_socket() ? write_inside(entry, &writing, fd, &version, error)
                          : write_on_host(invocation, &writing, fd, &version, error)))
        return FALSE;
    console_say("%s is at version %" G_GINT64_FORMAT ", %s", entry, version.number,
                label_name(version.label));
    return TRUE;
}

const CliCommand RECORD_WRITE = {
    .name = "write",
    .arguments = "DOMAIN/NAME",
    .summary = "Add an entry, or a new version of one, from stdin",
    .examples = "Example:\n"
                "  berth record write keys/staging --label restricted --file staging.pem\n",
    .takes = TAKES_NO_CONFIG,
    .min_args = 1,
    .max_args = 1,
    .options = {{"label", LABEL_CHOICES, "Default: internal, or the entry's own if that is higher"},
                {"summary", "TEXT", "Its line in the domain's README.md"},
                {"file", "FILE", "Take the content from there"}},
    .execute = execute,
};
