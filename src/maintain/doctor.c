#include "maintain/doctor.h"

#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>

#include "base/error.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/syscall.h"
#include "base/text.h"
#include "policy/rules.h"
#include "record/service.h"
#include "sandbox/bounds.h"
#include "sandbox/command.h"
#include "sandbox/cure.h"
#include "sandbox/filter.h"
#include "sandbox/landlock.h"
#include "sandbox/namespace.h"
#include "sandbox/root.h"
#include "store/open.h"
#include "workspace/layer.h"

typedef gboolean (*Probe)(GError **error);

/* Probes change the process for good, so each runs in a child. Returns the cause of a failure. */
static char *try_apart(Probe probe, unsigned long namespaces)
{
    int ends[2];
    pid_t child = pipe2(ends, O_CLOEXEC) < 0 ? -1 : sys_clone(SIGCHLD | namespaces);
    if (child < 0)
        return g_strdup_printf("cannot start a process%s: %s",
                               namespaces ? " in new namespaces" : "", g_strerror(errno));
    if (child == 0) {
        GError *error = NULL;
        if (probe(&error))
            _exit(0);
        fd_write_all(ends[1], error->message, strlen(error->message));
        _exit(1);
    }
    close(ends[1]);
    char cause[PIPE_BUF] = "";
    gssize size = read(ends[0], cause, sizeof cause - 1);
    close(ends[0]);
    int status = -1;
    waitpid(child, &status, 0);
    return status == 0 ? NULL : g_strdup(size > 0 ? cause : "the attempt was killed");
}

static gboolean try_git(GError **error)
{
    g_autoptr(GBytes) version = git_run("/", GIT_ARGS("version"), 0, error);
    return version != NULL;
}

static gboolean try_store(GError **error)
{
    g_autoptr(Store) store = store_open(error);
    g_autoptr(Scratch) scratch = store ? scratch_new(store, error) : NULL;
    return scratch != NULL;
}

static gboolean try_user_namespace(GError **error)
{
    auto_fd int proc = open("/proc", O_PATH | O_CLOEXEC);
    return namespace_enter_user(proc, error) && namespace_enter(error);
}

static gboolean try_inside(GError **error)
{
    g_autoptr(GPtrArray) rules = rules_new();
    rules_add(rules, RULE_TERMINALS, ACCESS_READ_WRITE, "/dev/pts", NULL, ORIGIN_DEFAULT);
    rules_add(rules, RULE_PROC, ACCESS_READ_WRITE, "/proc", NULL, ORIGIN_DEFAULT);
    rules_add(rules, RULE_HOST, ACCESS_READ_ONLY, "/usr", "/usr", ORIGIN_DEFAULT);
    return root_enter(rules, error);
}

static gboolean try_sandbox(GError **error)
{
    if (!namespace_enter(error))
        return FALSE;
    g_autoptr(Network) network = network_start();
    if (network_wait(network, error) < 0)
        return FALSE;
    g_autofree char *cause =
        try_apart(try_inside, CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWIPC | CLONE_NEWUTS);
    return !cause || error_set(error, "%s", cause);
}

static gboolean try_overlay(GError **error)
{
    g_autoptr(Store) store = namespace_enter(error) ? store_open(error) : NULL;
    return store && layer_probe(store, error);
}

static gboolean try_fuse(GError **error)
{
    auto_fd int device = namespace_enter(error) ? service_mount_view("/proc", error) : -1;
    return device >= 0;
}

static gboolean try_seccomp(GError **error)
{
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    return filter_install(error) && ((syscall(SYS_setns, -1, 0) < 0 && errno == EPERM) ||
                                     error_set(error, "the filter has no effect"));
}

static gboolean allow_nothing(GError **error)
{
    g_autoptr(GPtrArray) none = rules_new();
    return landlock_restrict(none, TRUE, error);
}

static gboolean try_landlock(GError **error)
{
    auto_fd int fd = allow_nothing(error) ? open("/proc/self/status", O_RDONLY | O_CLOEXEC) : -1;
    return !*error &&
           (fd < 0 || error_set(error, "a file could still be opened (Landlock version %d)",
                                landlock_version()));
}

static gboolean try_socket(const struct sockaddr_un *address, GError **error)
{
    auto_fd int server = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (bind(server, (const struct sockaddr *)address, sizeof *address) < 0 ||
        listen(server, 1) < 0)
        return error_errno(error, "cannot make a socket to try with");
    auto_fd int client = allow_nothing(error) ? socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0) : -1;
    return client >= 0 && (connect(client, (const struct sockaddr *)address, sizeof *address) < 0 ||
                           error_set(error, "a socket could still be reached (Landlock version %d)",
                                     landlock_version()));
}

static gboolean try_abstract_sockets(GError **error)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    g_autofree char *name = hash_random_id();
    g_strlcpy(address.sun_path + 1, name, sizeof address.sun_path - 1);
    return try_socket(&address, error);
}

static gboolean try_named_sockets(GError **error)
{
    auto_fd int dir = namespace_enter(error) ? sys_new_mount("tmpfs", NULL, 0) : -1;
    if (dir < 0 || fchdir(dir) < 0)
        return !*error && error_errno(error, "cannot make a directory to try in");
    return try_socket(&(struct sockaddr_un){AF_UNIX, "socket"}, error);
}

static gboolean try_bounds(const Limit *memory, const Limit *pids, GError **error)
{
    g_auto(Bounds) bounds = {0};
    if (!bounds_prepare(&bounds, memory, pids, TRUE, error))
        return FALSE;
    /* The cgroup can be removed only once the process that joined it is gone. */
    pid_t child = sys_clone(SIGCHLD);
    if (child == 0)
        _exit(namespace_enter(NULL) && command_drop_capabilities(NULL) &&
                      bounds_join(&bounds, NULL) && bounds_set_rlimit(&bounds, 1, NULL)
                  ? 0
                  : 1);
    int status = -1;
    waitpid(child, &status, 0);
    return status == 0 ||
           error_set(error, "%s", bounds.refusal ? bounds.refusal : "cannot join a new cgroup");
}

static gboolean try_memory(GError **error)
{
    return try_bounds(&(Limit){.value = 1 << 30, .origin = (char *)"--memory"}, &(Limit){0}, error);
}

static gboolean try_pids(GError **error)
{
    return try_bounds(&(Limit){0}, &(Limit){.value = 64, .origin = (char *)"--pids"}, error);
}

static const struct {
    const char *name;
    Probe probe;
    gboolean required;
    const char *cure;
} FACILITIES[] = {
    {"git", try_git, TRUE, "install git"},
    {"store", try_store, TRUE,
     "set BERTH_HOME to a new directory of your own, on a disk with space"},
    {"user namespaces", try_user_namespace, TRUE, NULL},
    {"sandbox", try_sandbox, TRUE,
     "it needs Linux 5.12 and user namespaces; in Docker, add --security-opt "
     "systempaths=unconfined"},
    {"seccomp", try_seccomp, TRUE, "use a kernel built with CONFIG_SECCOMP_FILTER"},
    {"overlayfs", try_overlay, FALSE,
     "put BERTH_HOME on ext4, XFS or Btrfs; until then runs copy, which is slower"},
    {"fuse", try_fuse, FALSE,
     "as root: modprobe fuse; chmod 666 /dev/fuse; in Docker, add --device /dev/fuse; until then "
     "--record is rendered, and opens are not logged"},
    {"landlock", try_landlock, FALSE,
     "use Linux 5.19 or later, with landlock in its lsm= parameter"},
    {"abstract socket scope", try_abstract_sockets, FALSE,
     "use a kernel with Landlock version 6 (Linux 6.12); until then --net reaches the host's "
     "abstract sockets"},
    {"read-only sockets", try_named_sockets, FALSE,
     "use a kernel with Landlock version 9; until then --deny each socket in a read-only grant"},
    {"memory limit", try_memory, FALSE,
     "have a cgroup with the memory controller delegated to you; until then --memory is refused"},
    {"pids limit", try_pids, FALSE,
     "run as an ordinary user, or get a cgroup with the pids controller"},
};

/* AppArmor lets the namespace be made and then refuses what is done in it, so each probe that
 * enters one may be the first to meet a restriction. */
static char *find_cure(gsize index, const char *cause)
{
    if (FACILITIES[index].cure && !strstr(cause, NAMESPACE_NEED))
        return g_strdup(FACILITIES[index].cure);
    g_autofree char *cure = cure_user_namespaces();
    return g_strconcat(cure, "; or use --backend shim or --backend landlock", NULL);
}

json_t *doctor_examine(void)
{
    json_t *checks = json_array();
    for (gsize i = 0; i < G_N_ELEMENTS(FACILITIES); i++) {
        g_autofree char *cause = try_apart(FACILITIES[i].probe, 0);
        g_autofree char *cure = cause ? find_cure(i, cause) : NULL;
        char *advice = cause ? strstr(cause, NAMESPACE_NEED) : NULL;
        if (advice)
            *advice = 0;
        json_array_append_new(checks,
                              json_pack("{ss sb sb so so}", "name", FACILITIES[i].name, "ok",
                                        !cause, "required", FACILITIES[i].required, "cause",
                                        json_text(cause), "cure", json_text(cure)));
    }
    return checks;
}
