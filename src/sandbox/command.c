#include "sandbox/command.h"

#include <linux/capability.h>
#include <signal.h>
#include <sys/prctl.h>

#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "base/syscall.h"
#include "policy/environment.h"
#include "sandbox/channel.h"
#include "sandbox/filter.h"
#include "sandbox/landlock.h"

gboolean command_drop_capabilities(GError **error)
{
    /* Without the bounding set, root gets none back at exec. */
    unsigned long capability = 0;
    while (prctl(PR_CAPBSET_DROP, capability) == 0)
        capability++;
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {0};
    return (errno == EINVAL && syscall(SYS_capset, &header, none) == 0 &&
            prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0) ||
           error_errno(error, "cannot drop capabilities");
}

static gboolean confine(const Launch *launch, const Bounds *bounds, pid_t job, GError **error)
{
    const Policy *policy = launch->policy;
    g_autofree char *directory = path_join(policy->workspace, policy->directory);
    int others = job ? 3 : 2; /* the launcher, init, and the leader of a job on a terminal */
    /* Landlock comes first: it takes capabilities to open every rule's path. */
    return landlock_restrict(launch->rules, error) && command_drop_capabilities(error) &&
           bounds_enter(bounds, others, error) && filter_install(error) &&
           (chdir(directory) == 0 || error_errno(error, "cannot enter '%s'", directory));
}

void command_exec(const Launch *launch, const Bounds *bounds, pid_t job, int channel)
{
    GError *error = NULL;
    setpgid(0, job);
    if (!confine(launch, bounds, job, &error)) {
        channel_send(channel, MESSAGE_FAILED, 0, error->message, -1);
        _exit(125);
    }
    GPtrArray *variables = environment_list(launch->policy, FALSE);
    g_ptr_array_add(variables, NULL);
    environ = (char **)variables->pdata;

    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    execvp(launch->argv[0], launch->argv);
    int cause = errno;
    channel_send(channel, MESSAGE_EXEC_FAILED, cause, NULL, -1);
    _exit(cause == ENOENT || cause == ENOTDIR ? 127 : 126);
}
