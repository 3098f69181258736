#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "cli/cli.h"
#include "cli/console.h"
#include "policy/config.h"
#include "policy/template.h"
#include "tree/hook.h"

static gboolean install_hook(const Checkout *checkout, char **command, GError **error)
{
    g_autofree char *text =
        command && *command ? text_quote_command(command) : template_find_check(checkout);
    if (!text)
        return error_set(error, "cannot tell how this project is checked; name it, as in 'berth "
                                "init --hook -- make test'");
    g_autofree char *file = hook_install(checkout, text, error);
    if (file)
        console_print("Wrote %s: each commit must pass `%s` before it is pushed", file, text);
    return file != NULL;
}

static gboolean execute(Invocation *invocation, GError **error)
{
    const Checkout *checkout = invocation->context->checkout;
    if (cli_option(invocation, "hook"))
        return install_hook(checkout, invocation->command, error);
    if (invocation->command) {
        invocation->status = EXIT_USAGE;
        return error_set(error, "a command is taken only with --hook");
    }
    g_autofree char *file = path_join(checkout->root, CONFIG_NAME);
    g_autofree char *text = template_for(checkout);
    if (!file_create(file, text, 0666, error))
        return FALSE;
    console_print("Wrote %s", file);
    return TRUE;
}

const CliCommand CLI_INIT = {
    .name = "init",
    .summary = "Write a commented " CONFIG_NAME " for this checkout",
    .examples = "Examples:\n"
                "  berth init\n"
                "  berth init --hook -- make test\n",
    .arguments = "[--hook [-- COMMAND...]]",
    .options = {{"hook", NULL, "Install a pre-push hook instead, which checks each commit"}},
    .takes = TAKES_NO_CONFIG | TAKES_DASHES,
    .execute = execute,
};
