#include "record/import.h"
#include "base/text.h"
#include "cli/console.h"
#include "cli/record/record.h"

static gboolean execute(Invocation *invocation, GError **error)
{
    Writing writing = record_writing(cli_option(invocation, "label"), NULL);
    Label label;
    if (!record_check_domain(invocation->args[0], error) ||
        (writing.label && !label_parse(writing.label, &label, error))) {
        invocation->status = EXIT_USAGE;
        return FALSE;
    }
    Imported imported = {0};
    g_autoptr(Database) database = record_open(invocation, error);
    if (!database || !import_directory(database, invocation->args[0], invocation->args[1], &writing,
                                       invocation->context->observer, &imported, error))
        return FALSE;
    console_say("imported %u file%s into %s", imported.imported, text_plural(imported.imported),
                invocation->args[0]);
    invocation->status = imported.refused > 0;
    return TRUE;
}

const CliCommand RECORD_IMPORT = {
    .name = "import",
    .arguments = "DOMAIN DIR",
    .summary = "Make an entry of each file in a directory",
    .examples = "It exits 1 if a file that is not hidden was left out.\n\nExample:\n"
                "  berth record import fixtures ~/fixtures --label public\n",
    .takes = TAKES_NO_CONFIG,
    .min_args = 2,
    .max_args = 2,
    .options = {{"label", LABEL_CHOICES, "Default: internal, or an entry's own if that is higher"}},
    .execute = execute,
};
