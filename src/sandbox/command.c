#include "sandbox/command.h"

#include <linux/capability.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>

#include "base/error.h"
#include "base/file.h"
#include "base/syscall.h"
#include "policy/rules.h"
#include "sandbox/channel.h"
#include "sandbox/filter.h"
#include "sandbox/landlock.h"
#include "sandbox/net/gateway.h"

enum {
    STACK_SIZE = 256 * 1024
};

typedef struct {
    const Launch *launch;
    const Bounds *bounds;
    pid_t job;
    int channel;
    int *listener; /* NULL if none is wanted */
    Attempt *attempt;
} Start;

gboolean command_drop_capabilities(GError **error)
{
    /* Without the bounding set, root regains no capability at exec. Where the set cannot be
     * emptied, no_new_privs has that effect. */
    unsigned long capability = 0;
    while (prctl(PR_CAPBSET_DROP, capability) == 0)
        capability++;
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {0};
    return ((errno == EINVAL || errno == EPERM) && syscall(SYS_capset, &header, none) == 0 &&
            prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0) ||
           error_errno(error, "cannot drop capabilities");
}

/* If a limit cannot be enforced, a default one is only reported, and one that was asked for is an
 * error. */
static gboolean enter_bounds(const Start *self, int others, GError **error)
{
    g_autoptr(GError) cause = NULL;
    if (!bounds_join(self->bounds, error))
        return FALSE;
    if (bounds_set_rlimit(self->bounds, others, &cause))
        return TRUE;
    if (!g_str_equal(self->launch->policy->pids.origin, ORIGIN_DEFAULT))
        return error_set(error, "%s", cause->message);
    channel_send(self->channel, MESSAGE_UNBOUNDED, 0, NULL, -1);
    return TRUE;
}

static gboolean install_filter(const Start *self, GError **error)
{
    return (self->listener &&
            (*self->listener = filter_install_listening(self->launch->has_overlay)) >= 0) ||
           filter_install(error);
}

static gboolean confine(const Start *self, GError **error)
{
    const Policy *policy = self->launch->policy;
    const char *directory = self->launch->directory;
    gboolean apart = policy->backend->isolates;
    /* The launcher, init, the leader of a job on a terminal, and the network's relay. */
    int others = (self->job ? 3 : 2) + gateway_is_needed(policy);
    /* Landlock comes first: opening every rule's path needs capabilities. */
    return landlock_restrict(self->launch->rules, apart, error) &&
           command_drop_capabilities(error) && enter_bounds(self, others, error) &&
           install_filter(self, error) &&
           (apart || filter_install_in_place(policy->net != NULL, error)) &&
           (chdir(directory) == 0 || error_errno(error, "cannot enter '%s'", directory));
}

static void do_nothing(G_GNUC_UNUSED int number)
{
}

static int start(void *data)
{
    const Start *self = data;
    GError *error = NULL;
    setpgid(0, self->job);
    if (self->launch->policy->hermetic)
        umask(022);
    if (!confine(self, &error)) {
        channel_send(self->channel, MESSAGE_FAILED, 0, error->message, -1);
        _exit(125);
    }
    environ = (char **)self->launch->environment;

    /* Init waits for the exec, so nobody could continue a process that stopped before it. */
    if (signal(SIGTSTP, do_nothing) == SIG_IGN)
        signal(SIGTSTP, SIG_IGN);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    int cause = exec_search(self->launch->argv, self->attempt);
    *self->attempt->path = '\0';
    channel_send(self->channel, MESSAGE_EXEC_FAILED, cause, NULL, -1);
    _exit(cause == ENOENT || cause == ENOTDIR ? 127 : 126);
}

pid_t command_start(const Launch *launch, const Bounds *bounds, pid_t job, int channel,
                    int *listener, Attempt *attempt)
{
    /* The child borrows init's memory, as with posix_spawn(): a copy would be thrown away at once.
     * Until the exec it shares the descriptors too, which leaves the listener with init.
     * exec_search() may put a second argv on the stack. */
    gsize size = STACK_SIZE + (g_strv_length((char **)launch->argv) & ~1U) * sizeof(char *);
    g_autofree char *stack = g_malloc(size);
    Start self = {.launch = launch,
                  .bounds = bounds,
                  .job = job,
                  .channel = channel,
                  .listener = launch->has_overlay || launch->notes_programs ? listener : NULL,
                  .attempt = attempt};
    return clone(start, stack + size, CLONE_VM | CLONE_FILES | CLONE_VFORK | SIGCHLD, &self);
}
