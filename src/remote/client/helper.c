#include "remote/client/helper.h"

#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "base/error.h"
#include "base/file.h"
#include "policy/places.h"

enum {
    TICK_MS = 50,
};

static gboolean start(const char *operation, const json_t *request, GPid *pid, int *output,
                      GError **error)
{
    g_autofree char *program = places_beside_program("berth-remote");
    g_autofree char *text = json_format(request, JSON_COMPACT);
    auto_fd int input = memfd_create("request", MFD_CLOEXEC);
    int ends[2];
    if (input < 0 || !fd_write_all(input, text, strlen(text)) || lseek(input, 0, SEEK_SET) < 0 ||
        pipe2(ends, O_CLOEXEC) < 0)
        return error_errno(error, "cannot run '%s'", program);
    auto_fd int answers = ends[1];
    *output = ends[0];
    const char *argv[] = {program, BERTH_VERSION, operation, NULL};
    return g_spawn_async_with_fds(NULL, (char **)argv, NULL,
                                  G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_LEAVE_DESCRIPTORS_OPEN, NULL,
                                  NULL, pid, input, answers, -1, error) ||
           error_prefix(error, "berth-remote must be installed beside berth");
}

/* Takes the complete lines from `pending`, and keeps the last progress line and the last other
 * line. */
static void take_lines(GString *pending, json_t **progress, json_t **last)
{
    for (const char *end; (end = memchr(pending->str, '\n', pending->len));) {
        json_t *line = json_loadb(pending->str, (gsize)(end - pending->str), 0, NULL);
        json_t **kept = json_object_get(line, "work") ? progress : last;
        g_string_erase(pending, 0, end + 1 - pending->str);
        json_decref(*kept);
        *kept = line;
    }
}

/* FALSE if the time ran out. */
static gboolean listen_to(int output, gint64 limit_ms, json_t **last, Observer *observer)
{
    g_autoptr(GString) pending = g_string_new(NULL);
    g_autoptr(json_t) progress = NULL;
    gint64 began = g_get_monotonic_time();
    while (!limit_ms || (g_get_monotonic_time() - began) / 1000 < limit_ms) {
        if (progress)
            observer->progress(observer, json_get_string(progress, "work"),
                               (guint)json_get_integer(progress, "done"),
                               (guint)json_get_integer(progress, "total"));
        if (poll(&(struct pollfd){output, POLLIN, 0}, 1, TICK_MS) <= 0)
            continue;
        char buffer[16384];
        gssize size = read(output, buffer, sizeof buffer);
        if (size <= 0)
            return TRUE;
        g_string_append_len(pending, buffer, size);
        take_lines(pending, &progress, last);
    }
    return FALSE;
}

json_t *helper_call(const char *operation, json_t *request, gint64 limit_ms, Observer *observer,
                    GError **error)
{
    g_autoptr(json_t) owned = request;
    g_autoptr(json_t) last = NULL;
    auto_fd int output = -1;
    GPid pid;
    if (!start(operation, owned, &pid, &output, error))
        return NULL;
    gboolean in_time = listen_to(output, limit_ms, &last, observer);
    if (!in_time)
        kill(pid, SIGKILL);
    int status = 0;
    TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
    observer->progress(observer, "", 0, 0);

    if (json_object_get(last, "answer"))
        return json_incref(json_object_get(last, "answer"));
    if (!in_time)
        error_set(error, "it took more than %.3g s; raise remote_timeout to wait longer",
                  (double)limit_ms / 1000);
    else if (last)
        error_set(error, "%s", json_get_string(last, "error"));
    else if (WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM)
        error_set(error, "its filesystem does not answer; raise remote_timeout to wait longer");
    else
        error_set(error, "berth-remote ended early: %s",
                  WIFSIGNALED(status) ? g_strsignal(WTERMSIG(status)) : "it is of another version");
    return NULL;
}

gboolean remote_init(Remote *remote, const Settings *settings, Observer *observer, GError **error)
{
    *remote = (Remote){settings_text(settings, KEY_REMOTE),
                       settings_number(settings, KEY_REMOTE_TIMEOUT), .observer = observer};
    return remote->url ||
           error_set(error, "no remote is set; give --remote URL, or 'remote:' in the config");
}

json_t *remote_call(Remote *remote, const char *operation, json_t *request, gint64 limit_ms,
                    GError **error)
{
    json_object_update_new(request, json_pack("{so sI}", "url", json_bytes(remote->url),
                                              "patience_ms", (json_int_t)remote->patience_ms));
    json_t *answer = helper_call(operation, request, limit_ms, remote->observer, error);
    remote->requests += json_get_integer(answer, "requests");
    remote->sent += json_get_integer(answer, "sent_bytes");
    remote->received += json_get_integer(answer, "received_bytes");
    return answer;
}

json_t *remote_describe(Remote *remote, const char *snapshot, const char *commit,
                        const char *signer)
{
    json_t *json = json_pack("{si so ss so ss sI sI sI}", "version", JSON_FORMAT_VERSION, "remote",
                             json_text(remote->url), "snapshot", snapshot, "commit",
                             json_text(*commit ? commit : NULL), "signer", signer, "requests",
                             (json_int_t)remote->requests, "sent_bytes", (json_int_t)remote->sent,
                             "received_bytes", (json_int_t)remote->received);
    remote->requests = remote->sent = remote->received = 0;
    return json;
}
