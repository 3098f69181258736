#include "record/server.h"

#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "record/filesystem.h"
#include "record/host_mounts.h"
#include "record/log.h"
#include "record/render.h"
#include "record/requests.h"
#include "record/wire.h"
#include "store/open.h"

enum {
    MAX_ANSWERING = 16,
    LINGER_NS = 100 * 1000,
};

static void answer_in_pool(gpointer connection, gpointer desk)
{
    requests_answer(desk, GPOINTER_TO_INT(connection));
}

/* Reading a file takes several requests in a row, and to wake an idle processor can take longer
 * than to answer one. So the server stays awake for a moment, and yields to whoever has work. */
static int await(struct pollfd *fds, nfds_t count, int timeout_ms)
{
    gint64 until = time_now(CLOCK_MONOTONIC) + LINGER_NS;
    int ready;
    while ((ready = poll(fds, count, 0)) == 0 && time_now(CLOCK_MONOTONIC) < until)
        sched_yield();
    return ready ? ready : poll(fds, count, timeout_ms);
}

/* Until `stop` is readable. `filesystem` and `desk` may be NULL, and `listener` -1. */
static void serve(Filesystem *filesystem, int listener, Desk *desk, int stop)
{
    GThreadPool *pool = g_thread_pool_new(answer_in_pool, desk, MAX_ANSWERING, FALSE, NULL);
    struct pollfd fds[] = {{stop, POLLIN, 0},
                           {filesystem ? filesystem_device(filesystem) : -1, POLLIN, 0},
                           {listener, POLLIN, 0}};
    if (filesystem)
        fcntl(fds[1].fd, F_SETFL, O_NONBLOCK);
    while (!fds[0].revents) {
        /* Connections past the pool's size wait in the kernel, where they cost no descriptor. */
        gboolean busy = g_thread_pool_unprocessed(pool) > 0;
        fds[2].fd = busy ? -1 : listener;
        if (await(fds, G_N_ELEMENTS(fds), busy ? 1 : -1) <= 0)
            continue;
        if (fds[1].revents && !filesystem_step(filesystem))
            break;
        int connection = fds[2].revents ? accept4(listener, NULL, NULL, SOCK_CLOEXEC) : -1;
        if (connection >= 0)
            g_thread_pool_push(pool, GINT_TO_POINTER(connection), NULL);
    }
    g_thread_pool_free(pool, FALSE, TRUE);
}

static int listen_at(const char *path, GError **error)
{
    struct sockaddr_un address;
    auto_fd int dir = wire_address(path, &address);
    auto_fd int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (dir >= 0 && bind(listener, (struct sockaddr *)&address, sizeof address) == 0 &&
        listen(listener, SOMAXCONN) == 0)
        return g_steal_fd(&listener);
    error_errno(error, "cannot make the socket '%s'", path);
    return -1;
}

static gboolean note_any(G_GNUC_UNUSED const Version *version, gpointer found)
{
    *(gboolean *)found = TRUE;
    return FALSE;
}

static json_t *greet(const Desk *desk)
{
    json_t *warnings = json_array();
    const GPtrArray *domains = desk->view->granted.domains;
    for (guint i = 0; i < domains->len; i++) {
        const char *domain = domains->pdata[i];
        gboolean found = strings_contain(desk->writable, domain);
        if (entries_list(desk->view->database, domain, TRUE, note_any, &found, NULL) && !found)
            json_array_append_new(warnings, json_sprintf("the record has no domain '%s' yet; see "
                                                         "'berth record list'",
                                                         domain));
    }
    return json_pack("{so}", "warnings", warnings);
}

static json_t *sum_up(const View *view)
{
    g_autofree char *diverged = NULL;
    json_t *replay = view->tape ? tape_compare(view->tape, &diverged) : json_null();
    json_t *warnings = json_array();
    if (view->trouble)
        json_array_append_new(warnings, json_text(view->trouble));
    if (diverged)
        json_array_append_new(warnings, json_text(diverged));
    return clearance_add_to_json(&view->held,
                                 json_pack("{so so}", "replay", replay, "warnings", warnings));
}

static gboolean serve_brief(int control, const json_t *brief, GError **error)
{
    g_auto(Clearance) granted = clearance_from_json(json_object_get(brief, "granted"));
    g_auto(Clearance) inherited = clearance_from_json(json_object_get(brief, "held"));
    g_autoptr(Store) store = store_open(error);
    g_autoptr(View) view =
        store ? view_open(store, json_get_string(brief, "run"), &granted,
                          json_string_value(json_object_get(brief, "replay")), error)
              : NULL;
    if (!view)
        return FALSE;
    clearance_raise(&view->held, &inherited);
    gboolean uses_fuse = json_get_boolean(brief, "live");
    g_autofree char *dir = json_to_bytes(json_object_get(brief, "view"));
    g_autofree char *socket_path = json_to_bytes(json_object_get(brief, "socket"));
    g_autoptr(Filesystem) filesystem =
        uses_fuse ? filesystem_adopt(view, WIRE_DEVICE, error) : NULL;
    if (uses_fuse ? !filesystem : !render_view(view, dir, error))
        return FALSE;
    auto_fd int listener = listen_at(socket_path, error);
    if (listener < 0)
        return FALSE;

    g_autoptr(GPtrArray) writable = strings_new();
    json_to_bytes_array(json_object_get(brief, "writable"), writable);
    Desk desk = {view, writable, uses_fuse ? NULL : dir};
    g_autoptr(json_t) greeting = greet(&desk);
    wire_send(control, greeting);
    serve(filesystem, listener, &desk, control);
    g_autoptr(json_t) summary = sum_up(view);
    wire_send(control, summary);
    return TRUE;
}

void server_serve_run(int control)
{
    /* Leaves the terminal's session, as keystrokes such as Ctrl-C are meant for the command. */
    setsid();
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    signal(SIGXFSZ, SIG_IGN);
    g_autoptr(json_t) brief = wire_receive(control);
    g_autoptr(GError) error = NULL;
    if (brief && !serve_brief(control, brief, &error))
        wire_send_error(control, error);
}

gboolean server_serve_host(const Store *store, const char *dir, const Clearance *granted,
                           Observer *observer, GError **error)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGINT);
    sigaddset(&set, SIGTERM);
    sigaddset(&set, SIGHUP);
    sigprocmask(SIG_BLOCK, &set, NULL);
    signal(SIGXFSZ, SIG_IGN);
    auto_fd int stop = signalfd(-1, &set, SFD_CLOEXEC);

    g_autofree char *run = store_name_run();
    g_autoptr(HostMount) mount = host_mount_prepare(store->path, dir, error);
    g_autoptr(View) view = mount ? view_open(store, run, granted, NULL, error) : NULL;
    g_autoptr(Filesystem) filesystem =
        view ? filesystem_mount(view, granted->domains->len == 0, mount->dir, mount->name, error)
             : NULL;
    if (!filesystem)
        return error_prefix(error, "cannot mount the record on '%s'", dir);
    observer_tell(observer, NOTICE_STATUS,
                  "serving the record up to %s on '%s' as run %s; Ctrl-C ends it",
                  label_name(granted->label), mount->dir, run);
    serve(filesystem, -1, NULL, stop);
    return !view->trouble || error_set(error, "an open failed: %s", view->trouble);
}
