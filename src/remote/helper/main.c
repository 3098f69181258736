/* berth-remote: the part of berth that needs libcurl, zstd and Ed25519, whose loading would slow
 * every run. It reads one JSON request, and writes a line of JSON for each step of progress, then
 * one with "answer" or "error". See remote/client/helper.h. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>

#include "base/error.h"
#include "remote/helper/operations.h"
#include "remote/helper/signing.h"
#include "remote/helper/storage_open.h"
#include "sandbox/namespace.h"

static void reply(json_t *message)
{
    json_dumpf(message, stdout, JSON_COMPACT);
    putchar('\n');
    fflush(stdout);
    json_decref(message);
}

static void progress(G_GNUC_UNUSED Observer *observer, const char *work, guint done, guint total)
{
    reply(json_pack("{ss sI sI}", "work", work, "done", (json_int_t)done, "total",
                    (json_int_t)total));
}

static json_t *make_key(const json_t *request, GError **error)
{
    g_autofree char *file = json_to_bytes(json_object_get(request, "key_file"));
    g_autofree char *public = signing_make_key(file, error);
    return public ? json_pack("{ss}", "public_key", public) : NULL;
}

static json_t *transfer(const json_t *request, const char *operation, GError **error)
{
    gboolean is_push = g_str_equal(operation, "push");
    /* The user namespace lets the helper read outputs whatever their mode. */
    if (is_push)
        namespace_enter_if_possible();
    Observer observer = {.progress = progress};
    g_autofree char *url = json_to_bytes(json_object_get(request, "url"));
    g_autoptr(Storage) storage =
        storage_open(url, json_get_integer(request, "patience_ms"), &observer, error);
    if (!storage)
        return NULL;
    json_t *answer =
        (is_push                           ? operation_push
         : g_str_equal(operation, "fetch") ? operation_fetch
                                           : operation_look_up)(storage, request, error);
    if (answer)
        json_object_update_new(answer,
                               json_pack("{sI sI sI}", "requests", (json_int_t)storage->requests,
                                         "sent_bytes", (json_int_t)storage->sent, "received_bytes",
                                         (json_int_t)storage->received));
    return answer;
}

int main(int argc, char **argv)
{
    if (argc != 3 || !g_str_equal(argv[1], BERTH_VERSION)) {
        fputs("berth-remote is run by berth " BERTH_VERSION "; see 'berth push --help'\n", stderr);
        return 2;
    }
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    sigset_t only_pipe;
    sigemptyset(&only_pipe);
    sigaddset(&only_pipe, SIGPIPE);
    /* The launcher may have left other signals blocked. */
    sigprocmask(SIG_SETMASK, &only_pipe, NULL);
    g_autoptr(json_t) request = json_loadf(stdin, 0, NULL);
    g_autoptr(GError) error = NULL;
    json_t *answer = g_str_equal(argv[2], "keygen") ? make_key(request, &error)
                                                    : transfer(request, argv[2], &error);
    reply(answer ? json_pack("{so}", "answer", answer)
                 : json_pack("{so}", "error", json_text(error->message)));
    return EXIT_SUCCESS;
}
