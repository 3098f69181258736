#include <stdio.h>

#include "base/error.h"
#include "cli/cli.h"
#include "cli/console.h"
#include "policy/config.h"
#include "store/trust.h"

static gboolean ask(void)
{
    char answer[8] = "";
    fflush(stdout);
    fputs("Allow this for every checkout of the project? [y/N] ", stderr);
    if (!fgets(answer, sizeof answer, stdin))
        fputc('\n', stderr);
    g_strstrip(answer);
    return g_ascii_strcasecmp(answer, "y") == 0 || g_ascii_strcasecmp(answer, "yes") == 0;
}

static gboolean execute(Invocation *invocation, GError **error)
{
    Context *context = invocation->context;
    g_autoptr(Widening) widening =
        context_open_store(context, error) ? context_find_widening(context, error) : NULL;
    if (!widening)
        return FALSE;
    if (widening->grants->len == 0) {
        console_print("Nothing here widens a run, so there is nothing to trust.");
        return TRUE;
    }
    console_print(CONFIG_NAME " gives every run:");
    for (guint i = 0; i < widening->grants->len; i++)
        console_print("  %s  [%s]", (char *)widening->grants->pdata[i],
                      (char *)widening->origins->pdata[i]);
    for (guint i = 0; i < widening->guards->len; i++)
        console_print("%s  %s", i == 0 ? "with these restrictions:" : "                        ",
                      (char *)widening->guards->pdata[i]);

    if (!trust_check(context->store, widening)) {
        if (!invocation->option && !ask())
            return error_set(error, "not trusted; answer y, or use 'berth trust --yes'");
        if (!trust_approve(context->store, widening, error))
            return FALSE;
    }
    console_print("Trusted.");
    return TRUE;
}

const CliCommand CLI_TRUST = {
    .name = "trust",
    .summary = "Show what the repository's config widens, and approve it",
    .examples = "Examples:\n"
                "  berth trust\n"
                "  berth trust --yes\n",
    .option = {"yes", NULL, "Approve without asking"},
    .execute = execute,
};
