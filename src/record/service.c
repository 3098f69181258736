#include "record/service.h"

#include <signal.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/dir.h"
#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "base/syscall.h"
#include "policy/places.h"
#include "record/wire.h"

int service_mount_view(const char *view, GError **error)
{
    auto_fd int device = open("/dev/fuse", O_RDWR | O_CLOEXEC);
    if (device < 0) {
        error_errno(error, "cannot open /dev/fuse");
        return -1;
    }
    g_autofree char *options = g_strdup_printf("fd=%d,rootmode=40000,user_id=%u,group_id=%u",
                                               device, geteuid(), getegid());
    if (sys_mount(view, "fuse.berth-run", MS_RDONLY | MS_NOSUID | MS_NODEV, options) == 0)
        return g_steal_fd(&device);
    error_errno(error, "cannot mount FUSE");
    return -1;
}

static gboolean start_server(Service *service, int device, GError **error)
{
    int pair[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0)
        return error_errno(error, "cannot start the record's server");
    service->control = pair[0];
    auto_fd int theirs = pair[1];
    g_autofree char *program = places_beside_program("berth-record");
    const char *argv[] = {program, WIRE_SERVE, BERTH_VERSION, NULL};
    return g_spawn_async_with_pipes_and_fds(
               NULL, argv, NULL,
               G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_LEAVE_DESCRIPTORS_OPEN |
                   G_SPAWN_STDOUT_TO_DEV_NULL,
               NULL, NULL, theirs, -1, -1, &device, &(int){WIRE_DEVICE}, device >= 0,
               &service->server, NULL, NULL, NULL, error) ||
           error_prefix(error, "berth-record must be installed beside berth");
}

static void pass_on(const Service *service, const json_t *answer)
{
    const json_t *warnings = json_object_get(answer, "warnings");
    for (size_t i = 0; i < json_array_size(warnings); i++)
        observer_tell(service->observer, NOTICE_WARNING, "%s",
                      json_string_value(json_array_get(warnings, i)));
}

static gboolean brief_server(const Service *service, const ServiceRequest *request, GError **error)
{
    g_autoptr(json_t) brief =
        json_pack("{ss ss? sb so so so so so}", "run", request->run, "replay", request->replay,
                  "live", service->uses_fuse, "view", json_bytes(service->view), "socket",
                  json_bytes(service->socket), "granted",
                  clearance_add_to_json(service->granted, json_object()), "held",
                  clearance_add_to_json(request->held, json_object()), "writable",
                  json_bytes_array(request->policy->writable));
    wire_send(service->control, brief);
    g_autoptr(json_t) answer = wire_receive_answer(service->control, error);
    pass_on(service, answer);
    return answer != NULL;
}

Service *service_start(const ServiceRequest *request, GError **error)
{
    g_autoptr(Service) service = g_new(Service, 1);
    *service = (Service){scratch_new(request->store, error), .granted = &request->policy->clearance,
                         .observer = request->observer, .control = -1};
    if (!service->scratch)
        return NULL;
    service->view = path_join(service->scratch->path, "view");
    service->socket = path_join(service->scratch->path, "socket");
    if (!dir_ensure(service->view, error))
        return NULL;

    g_autoptr(GError) cause = NULL;
    auto_fd int device =
        g_str_equal(request->mode, "render") ? -1 : service_mount_view(service->view, &cause);
    service->uses_fuse = device >= 0;
    if (cause && g_str_equal(request->mode, "live")) {
        error_set(error, "cannot serve the record through FUSE: %s; see 'berth doctor'",
                  cause->message);
        return NULL;
    }
    service->fallback = cause ? g_strdup(cause->message) : NULL;
    if (!start_server(service, device, error) || !brief_server(service, request, error)) {
        error_prefix(error, "cannot serve the record");
        return NULL;
    }
    return g_steal_pointer(&service);
}

json_t *service_finish(Service *service, Clearance *held)
{
    g_autoptr(GError) cause = NULL;
    shutdown(service->control, SHUT_WR);
    g_autoptr(json_t) answer = wire_receive_answer(service->control, &cause);
    if (!answer) {
        observer_tell(service->observer, NOTICE_WARNING,
                      "%s; the run counts as having read all that it could", cause->message);
        clearance_raise(held, service->granted);
        return json_null();
    }
    g_auto(Clearance) read = clearance_from_json(answer);
    clearance_raise(held, &read);
    pass_on(service, answer);
    return json_incref(json_object_get(answer, "replay"));
}

void service_free(Service *service)
{
    fd_close(&service->control);
    if (service->server > 0)
        TEMP_FAILURE_RETRY(waitpid(service->server, NULL, 0));
    if (service->uses_fuse)
        umount2(service->view, MNT_DETACH);
    g_clear_pointer(&service->scratch, scratch_free);
    g_free(service->view);
    g_free(service->socket);
    g_free(service->fallback);
    g_free(service);
}
