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
    if (context->repository->len == 0) {
        console_print("This checkout has no settings of its own, so there is nothing to trust.");
        return TRUE;
    }
    console_print(widening->grants->len ? CONFIG_NAME " widens every run by:"
                                        : CONFIG_NAME " widens nothing.");
    for (guint i = 0; i < widening->grants->len; i++)
        console_print("  %s  [%s]", (char *)widening->grants->pdata[i],
                      (char *)widening->origins->pdata[i]);
    for (guint i = 0; i < widening->others->len; i++) {
        if (i == 0)
            console_print("Once trusted, these apply to checks as well:");
        console_print("  %s", (char *)widening->others->pdata[i]);
    }

    if (!trust_check_whole(context->store, widening)) {
        if (!cli_option(invocation, "yes") && !ask())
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
    .options = {{"yes", NULL, "Approve without asking"}},
    .execute = execute,
};
