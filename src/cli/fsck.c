#include <stdlib.h>

#include "cli/cli.h"
#include "cli/console.h"
#include "maintain/fsck.h"

static gboolean execute(Invocation *invocation, GError **error)
{
    gboolean repair = cli_option(invocation, "repair") != NULL, ok = TRUE;
    g_autoptr(json_t) findings = fsck_examine(invocation->context, repair, error);
    if (!findings)
        return FALSE;
    for (size_t i = 0; i < json_array_size(findings); i++) {
        const json_t *finding = json_array_get(findings, i);
        const char *done = json_get_string(finding, "repair");
        gboolean damage = json_get_boolean(finding, "damage");
        ok = ok && (!damage || *done);
        if (!invocation->json)
            console_print("%s %s: %s%s%s", damage ? "damaged  " : "left over",
                          json_get_string(finding, "path"), json_get_string(finding, "problem"),
                          *done ? "; " : "", done);
    }
    invocation->status = ok ? EXIT_SUCCESS : EXIT_FAILURE;
    g_autoptr(json_t) json =
        json_pack("{si sb sO}", "version", JSON_FORMAT_VERSION, "ok", ok, "findings", findings);
    if (invocation->json)
        console_print_json(json);
    else
        console_print(ok       ? "The store is sound."
                      : repair ? "Not all could be mended; what is in use can be once it is free, "
                                 "and a checkout's lost metadata from inside it."
                               : "The store is damaged; mend it with 'berth fsck --repair'.");
    return TRUE;
}

const CliCommand CLI_FSCK = {
    .name = "fsck",
    .summary = "Verify the store, and mend it",
    .examples = "Examples:\n"
                "  berth fsck\n"
                "  berth fsck --repair\n",
    .takes = TAKES_JSON | TAKES_NO_CONFIG,
    .options = {{"repair", NULL, "Drop what is damaged, and sweep what killed runs left"}},
    .execute = execute,
};
