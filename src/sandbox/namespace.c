#include "sandbox/namespace.h"

#include <linux/sockios.h>
#include <net/if.h>
#include <pthread.h>
#include <sched.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/capability.h"
#include "base/error.h"
#include "base/file.h"
#include "base/syscall.h"
#include "sandbox/cure.h"

static gboolean refuse(GError **error, const char *action, const char *cause)
{
    g_autofree char *cure = cure_user_namespaces();
    return error_set(error,
                     "cannot %s: %s" NAMESPACE_NEED " (%s), or else "
                     "--backend shim or --backend landlock, which are weaker; see 'berth doctor'",
                     action, cause, cure);
}

static gboolean write_setting(int proc, const char *path, const char *text)
{
    auto_fd int fd = openat(proc, path, O_WRONLY | O_CLOEXEC);
    return fd >= 0 && fd_write_all(fd, text, strlen(text));
}

gboolean namespace_enter_user(int proc, GError **error)
{
    g_autofree char *users = g_strdup_printf("%u %u 1", geteuid(), geteuid());
    g_autofree char *groups = g_strdup_printf("%u %u 1", getegid(), getegid());
    if (unshare(CLONE_NEWUSER) < 0)
        return refuse(error, "create a user namespace",
                      errno == ENOSPC ? "their limit is reached" : g_strerror(errno));
    return (write_setting(proc, "self/setgroups", "deny") &&
            write_setting(proc, "self/uid_map", users) &&
            write_setting(proc, "self/gid_map", groups)) ||
           refuse(error, "map the user", g_strerror(errno));
}

/* A user namespace would cost root its access to other users' checkouts. */
static gboolean is_privileged(void)
{
    const guint32 needed = 1U << CAP_SYS_ADMIN | 1U << CAP_NET_ADMIN | 1U << CAP_DAC_OVERRIDE;
    return (capabilities_get() & needed) == needed;
}

gboolean namespace_enter(GError **error)
{
    auto_fd int proc = open("/proc", O_PATH | O_CLOEXEC);
    if (!is_privileged() && !namespace_enter_user(proc, error))
        return FALSE;
    if (unshare(CLONE_NEWNS) < 0 || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) < 0)
        return refuse(error, "create a mount namespace", g_strerror(errno));
    sys_allow_mounts();
    return TRUE;
}

gboolean namespace_is_available(void)
{
    int status = -1;
    pid_t child = fork();
    if (child == 0)
        _exit(namespace_enter(NULL) ? 0 : 1);
    return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

void namespace_enter_if_possible(void)
{
    if (namespace_is_available())
        namespace_enter(NULL);
}

/* Not a GThread: that allocates, and so would have malloc map a second arena before the fork. */
struct Network {
    pthread_t thread;
    gboolean running;
    int fd;
    int failure;
};

static gpointer make_network(gpointer data)
{
    Network *network = data;
    struct ifreq request = {.ifr_name = "lo", .ifr_flags = IFF_UP | IFF_LOOPBACK | IFF_RUNNING};
    auto_fd int fd = unshare(CLONE_NEWNET) < 0 ? -1 : socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (fd < 0 || ioctl(fd, SIOCSIFFLAGS, &request) < 0 || (network->fd = ioctl(fd, SIOCGSKNS)) < 0)
        network->failure = errno;
    return NULL;
}

Network *network_start(void)
{
    Network *network = g_new(Network, 1);
    *network = (Network){.fd = -1, .failure = EAGAIN};
    network->running = pthread_create(&network->thread, NULL, make_network, network) == 0;
    return network;
}

int network_wait(Network *network, GError **error)
{
    if (network->running)
        pthread_join(network->thread, NULL);
    network->running = FALSE;
    if (network->fd < 0)
        refuse(error, "set up the loopback network", g_strerror(network->failure));
    return network->fd;
}

void network_free(Network *network)
{
    network_wait(network, NULL);
    fd_close(&network->fd);
    g_free(network);
}
