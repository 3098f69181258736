#include "sandbox/net/gateway.h"

#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/error.h"
#include "base/file.h"
#include "sandbox/net/serve.h"
#include "sandbox/net/socket.h"

enum {
    FINISH_MS = 15000 /* more than the relay lingers */
};

struct Gateway {
    pid_t pid;
    int control;
    guint16 *host_ports;
};

gboolean gateway_is_needed(const Policy *policy)
{
    return policy->backend->isolates && policy->hosts->len + policy->published->len > 0;
}

/* The launcher's locks and streams must not stay open here. */
static gboolean keep_only(const Doors *doors, int inside, int control)
{
    auto_fd int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    int highest = MAX(MAX(inside, control), null);
    for (guint i = 0; i < doors->all->len; i++)
        highest = MAX(highest, g_array_index(doors->all, Door, i).fd);
    for (int fd = 0; fd <= highest; fd++) {
        gboolean is_kept = fd == inside || fd == control || fd == null;
        for (guint i = 0; i < doors->all->len; i++)
            is_kept |= fd == g_array_index(doors->all, Door, i).fd;
        if (!is_kept && fd > STDERR_FILENO)
            close(fd);
        else if (!is_kept && dup2(null, fd) < 0)
            return FALSE;
    }
    return close_range((unsigned)highest + 1, G_MAXUINT, 0) == 0;
}

G_GNUC_NORETURN static void relay(const Doors *doors, const Policy *policy, int inside, int control,
                                  pid_t launcher)
{
    sigset_t all;
    sigfillset(&all);
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != launcher ||
        sigprocmask(SIG_SETMASK, &all, NULL) < 0 || setsid() < 0 ||
        !keep_only(doors, inside, control))
        _exit(1);
    json_t *notes = serve_doors(doors, policy, inside, control);
    char *text = notes ? json_format(notes, JSON_COMPACT) : NULL;
    _exit(text && fd_write_all(control, text, strlen(text)) && shutdown(control, SHUT_WR) == 0 ? 0
                                                                                               : 1);
}

Gateway *gateway_start(const Policy *policy, int inside, const char *seed, GError **error)
{
    g_autoptr(Gateway) gateway = g_new(Gateway, 1);
    *gateway = (Gateway){.control = -1, .host_ports = g_new0(guint16, policy->published->len)};
    g_auto(Doors) doors = {.all = g_array_new(FALSE, FALSE, sizeof(Door))};
    if (!doors_open_published(&doors, policy, seed, gateway->host_ports, error) ||
        !doors_open_inside(&doors, policy, inside, error))
        return NULL;
    int pair[2] = {-1, -1};
    pid_t launcher = getpid();
    gateway->pid = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0 ? -1 : fork();
    if (gateway->pid == 0)
        relay(&doors, policy, inside, pair[1], launcher);
    gateway->control = pair[0];
    fd_close(&pair[1]);
    if (gateway->pid > 0)
        return g_steal_pointer(&gateway);
    error_errno(error, "cannot start the network's relay");
    return NULL;
}

guint16 gateway_host_port(const Gateway *gateway, guint index)
{
    return gateway->host_ports[index];
}

json_t *gateway_finish(Gateway *gateway)
{
    /* Not close(): another child of the launcher may have a copy. */
    shutdown(gateway->control, SHUT_WR);
    g_autoptr(GString) text = g_string_new(NULL);
    char part[4096];
    gssize size;
    while (socket_wait(gateway->control, POLLIN, FINISH_MS) &&
           (size = read(gateway->control, part, sizeof part)) > 0)
        g_string_append_len(text, part, size);
    return json_loads(text->str, 0, NULL);
}

void gateway_free(Gateway *gateway)
{
    if (gateway->pid > 0 && kill(gateway->pid, SIGKILL) == 0)
        TEMP_FAILURE_RETRY(waitpid(gateway->pid, NULL, 0));
    fd_close(&gateway->control);
    g_free(gateway->host_ports);
    g_free(gateway);
}
