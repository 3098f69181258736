#include <string.h>

#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "cli/cli.h"
#include "cli/console.h"
#include "policy/config.h"
#include "policy/template.h"

static gboolean execute(Invocation *invocation, GError **error)
{
    const Checkout *checkout = invocation->context->checkout;
    g_autofree char *file = path_join(checkout->root, CONFIG_NAME);
    g_autofree char *text = template_for(checkout);
    auto_fd int fd = open(file, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd < 0 && errno == EEXIST)
        return error_set(error, "'%s' exists already; edit it, or remove it first", file);
    if (fd < 0 || !fd_write_all(fd, text, strlen(text))) {
        error_errno(error, "cannot write '%s'", file);
        if (fd >= 0)
            unlink(file);
        return FALSE;
    }
    console_print("Wrote %s", file);
    return TRUE;
}

const CliCommand CLI_INIT = {
    .name = "init",
    .summary = "Write a commented " CONFIG_NAME " for this checkout",
    .examples = "Example:\n"
                "  berth init\n",
    .takes = TAKES_NO_CONFIG,
    .execute = execute,
};
