#include "base/error.h"
#include "base/path.h"
#include "cli/cli.h"
#include "cli/console.h"
#include "policy/places.h"
#include "policy/resolve.h"
#include "remote/client/helper.h"

static gboolean execute(Invocation *invocation, GError **error)
{
    g_autofree char *file = invocation->args[0] ? g_canonicalize_filename(invocation->args[0], NULL)
                                                : places_signing_key();
    g_autofree char *resolved = resolve_to_path(file);
    g_autofree char *dir = path_parent(resolved);
    g_autofree char *checkout = places_find_checkout(dir);
    if (checkout)
        return error_set(error,
                         "'%s' lies in the checkout '%s', where runs would read it and git "
                         "could commit it; name a file elsewhere",
                         file, checkout);
    g_autoptr(json_t) answer =
        helper_call("keygen", json_pack("{so}", "key_file", json_bytes(file)), 0,
                    invocation->context->observer, error);
    if (!answer)
        return FALSE;
    console_say("the signing key is in '%s'; put the public key under trusted_keys", file);
    json_object_update_new(
        answer, json_pack("{si so}", "version", JSON_FORMAT_VERSION, "file", json_text(file)));
    if (invocation->json)
        console_print_json(answer);
    else
        console_print("%s", json_get_string(answer, "public_key"));
    return TRUE;
}

const CliCommand CLI_KEYGEN = {
    .name = "keygen",
    .arguments = "[FILE]",
    .summary = "Make a signing key for pushes, and print its public key",
    .examples = "Examples:\n"
                "  berth keygen\n"
                "  berth keygen ~/ci.key    # its text goes into BERTH_SIGNING_KEY\n",
    .takes = TAKES_JSON | TAKES_NO_CONFIG,
    .max_args = 1,
    .execute = execute,
};
