#include "record/requests.h"

#include <poll.h>
#include <sys/socket.h>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "policy/policy.h"
#include "record/node_kind.h"
#include "record/render.h"
#include "record/wire.h"

static json_t *recall(const Desk *desk, int connection, const json_t *request, GError **error)
{
    View *view = desk->view;
    struct ucred peer = {0};
    getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer});
    G_GNUC_UNUSED g_autoptr(GMutexLocker) held = g_mutex_locker_new(&view->mutex);
    g_autoptr(json_t) results =
        view_recall(view, json_get_string(request, "query"), peer.pid, error);
    if (!results || (desk->render && !render_last_recall(view, desk->render, error)))
        return NULL;
    g_autofree char *name = node_name_recall(view->recalls->len);
    g_autofree char *file = g_build_filename(POLICY_RECORD, RECORD_RECALLS, view->run, name, NULL);
    gsize size;
    const char *text = g_bytes_get_data(view->recalls->pdata[view->recalls->len - 1], &size);
    return json_pack("{ss sO ss%}", "file", file, "items", results, "text", text, size);
}

static json_t *write_entry(const Desk *desk, int connection, const json_t *request, GError **error)
{
    View *view = desk->view;
    Version version;
    if (!version_parse_path(json_get_string(request, "entry"), &version, error))
        return NULL;
    if (!strings_contain(desk->writable, version.domain)) {
        error_set(error, "this run may not write to '%s'; start it with --record-write %s",
                  version.domain, version.domain);
        return NULL;
    }
    const Store *store = view->database->store;
    g_autoptr(Content) content = content_read(store, connection, error);
    /* A client that died has closed both directions, and may have sent only a part. */
    if (!content || (poll(&(struct pollfd){connection, 0, 0}, 1, 0) != 0 &&
                     !error_set(error, "the content was cut short")))
        return NULL;

    /* Only now, with all the content read, is it known which labels can have gone into it. */
    g_mutex_lock(&view->mutex);
    Writing writing = {json_string_value(json_object_get(request, "label")),
                       json_string_value(json_object_get(request, "summary")), view->run,
                       view->held.label, view->granted.label};
    g_mutex_unlock(&view->mutex);
    g_autoptr(Database) database = database_open(store, error);
    return database && entries_write(database, &writing, content, &version, error)
               ? json_pack("{sI ss}", "version", (json_int_t)version.number, "label",
                           label_name(version.label))
               : NULL;
}

void requests_answer(const Desk *desk, int connection)
{
    g_autoptr(json_t) request = wire_receive(connection);
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) answer = (json_object_get(request, "query") ? recall : write_entry)(
        desk, connection, request, &error);
    if (error)
        wire_send_error(connection, error);
    else
        wire_send(connection, answer);
    close(connection);
}

/* If the server stops listening, its answer says why. */
static gboolean send_content(int content, int connection, GError **error)
{
    char buffer[64 * 1024];
    gssize size;
    while ((size = TEMP_FAILURE_RETRY(read(content, buffer, sizeof buffer))) > 0 &&
           fd_write_all(connection, buffer, (gsize)size))
        continue;
    return size >= 0 || error_errno(error, "cannot read the content");
}

json_t *requests_send(const char *socket_path, const json_t *request, int content, GError **error)
{
    struct sockaddr_un address;
    auto_fd int dir = wire_address(socket_path, &address);
    auto_fd int connection = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (dir < 0 || connect(connection, (struct sockaddr *)&address, sizeof address) < 0) {
        error_errno(error, "cannot reach the run's record at '%s'", socket_path);
        return NULL;
    }
    wire_send(connection, request);
    if (content >= 0 && !send_content(content, connection, error))
        return NULL;
    shutdown(connection, SHUT_WR);
    return wire_receive_answer(connection, error);
}
