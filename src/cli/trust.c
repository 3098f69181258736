#include <stdio.h>

#include "base/error.h"
#include "cli/cli.h"
#include "cli/console.h"
#include "policy/config.h"
#include "policy/for_check.h"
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

static void print_section(const Context *context, const Settings *for_check, Section section,
                          const char *title)
{
    for (guint i = 0, printed = 0; i < for_check->len; i++) {
        const Setting *setting = for_check->pdata[i];
        if (setting->section != section || !g_ptr_array_find(context->repository, setting, NULL))
            continue;
        if (printed++ == 0)
            console_print("%s", title);
        g_autofree char *text = widening_describe(setting, context->checkout);
        console_print("  %s  [%s]", text, setting->origin);
    }
}

static gboolean execute(Invocation *invocation, GError **error)
{
    Context *context = invocation->context;
    g_autoptr(Widening) widening =
        context_open_store(context, error) ? context_find_widening(context, error) : NULL;
    g_autoptr(Settings) for_check = widening
                                        ? for_check_select(context->user, context->repository,
                                                           context->flags, context->checkout, error)
                                        : NULL;
    if (!for_check)
        return FALSE;
    if (context->repository->len == 0) {
        console_print("This checkout has no settings of its own, so there is nothing to trust.");
        return TRUE;
    }
    console_print(widening->grants->len ? CONFIG_NAME " widens every run by:"
                                        : CONFIG_NAME " widens no run.");
    for (guint i = 0; i < widening->grants->len; i++)
        console_print("  %s  [%s]", (char *)widening->grants->pdata[i],
                      (char *)widening->origins->pdata[i]);
    print_section(context, for_check, SECTION_CHECK,
                  "It gives every check, even of a commit that you have not read:");
    print_section(context, for_check, SECTION_TOP, "Once trusted, these apply to checks as well:");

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
