#include <stdio.h>

#include "base/error.h"
#include "cli/console.h"
#include "cli/record/record.h"
#include "record/requests.h"

static gboolean execute(Invocation *invocation, GError **error)
{
    if (!record_socket())
        return error_set(error, "recall works inside a run: berth run --record DOMAIN -- berth "
                                "record recall QUERY");
    g_autofree char *query = g_strjoinv(" ", invocation->args);
    g_autoptr(json_t) request = json_pack("{so}", "query", json_text(query));
    g_autoptr(json_t) answer = requests_send(record_socket(), request, -1, error);
    if (!answer)
        return FALSE;
    if (!invocation->json) {
        fputs(json_get_string(answer, "text"), stdout); /* the server has escaped it */
        return TRUE;
    }
    json_object_del(answer, "text");
    json_object_set_new(answer, "version", json_integer(JSON_FORMAT_VERSION));
    console_print_json(answer);
    return TRUE;
}

const CliCommand RECORD_RECALL = {
    .name = "recall",
    .arguments = "QUERY...",
    .summary = "Inside a run: find the entries that hold all these words",
    .examples = "Example:\n"
                "  berth run --record notes -- berth record recall canary deploy\n",
    .takes = TAKES_NO_CONFIG | TAKES_JSON,
    .min_args = 1,
    .max_args = G_MAXUINT,
    .execute = execute,
};
