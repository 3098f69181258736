#include "policy/why.h"
#include "cli/cli.h"
#include "cli/console.h"
#include "policy/describe.h"

static gboolean execute(Invocation *invocation, GError **error)
{
    Context *context = invocation->context;
    const char *path = invocation->args[0];
    gboolean trusted;
    if (!context_preview_policy(context, &trusted, error))
        return FALSE;
    g_autoptr(Why) why = why_ask(context->policy, context->checkout, path, error);
    if (!why)
        return FALSE;
    gboolean decided = !g_str_equal(why_access(why), "none");
    g_autoptr(json_t) json =
        json_pack("{si so so ss so so}", "version", JSON_FORMAT_VERSION, "path", json_text(path),
                  "inside", json_text(why->inside), "access", why_access(why), "rule",
                  decided ? describe_rule(context->policy, why->rule) : json_null(), "remark",
                  json_text(why->remark));
    if (invocation->json) {
        console_print_json(json);
        return TRUE;
    }
    console_print("%s: %s", path, why_access(why));
    if (!g_str_equal(path, why->inside))
        console_print("  inside: %s", why->inside);
    if (decided)
        console_print_rule("  rule:   ", json_object_get(json, "rule"));
    if (why->remark)
        console_print("  %s", why->remark);
    return TRUE;
}

const CliCommand CLI_WHY = {
    .name = "why",
    .arguments = "PATH",
    .summary = "Say what a run may do with a path, and which rule decides",
    .examples = "Examples:\n"
                "  berth why ~/.ssh/id_ed25519\n"
                "  berth why /data/set --ro /data\n",
    .takes = TAKES_SETTINGS | TAKES_JSON,
    .help_flags = HELP_ACCESS,
    .min_args = 1,
    .max_args = 1,
    .execute = execute,
};
