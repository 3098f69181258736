#include "sandbox/bounds.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "base/error.h"
#include "base/file.h"
#include "base/syscall.h"
#include "policy/rules.h"

#define REMEDY                                                                                     \
    "start berth in a cgroup of your own, as with 'systemd-run --user --scope', or drop the limit"

gboolean bounds_prepare(Bounds *bounds, const Limit *memory, const Limit *pids,
                        gboolean in_namespace, GError **error)
{
    g_autoptr(GError) cause = NULL;
    if (memory->value &&
        !(bounds->memory = cgroup_new(CONTROLLER_MEMORY, memory->value, NULL, &cause)))
        return error_set(error, "cannot enforce the memory limit (%s): %s; " REMEDY, memory->origin,
                         cause->message);
    if (pids->value &&
        !(bounds->pids = cgroup_new(CONTROLLER_PIDS, pids->value, bounds->memory, &cause))) {
        bounds->rlimit = in_namespace ? pids->value : 0;
        bounds->refusal = g_strdup_printf(
            "cannot enforce the pids limit (%s): %s, and an rlimit %s; " REMEDY, pids->origin,
            cause->message, in_namespace ? "does not bind root" : "would count all your processes");
    }
    return !bounds->refusal || in_namespace || g_str_equal(pids->origin, ORIGIN_DEFAULT) ||
           error_set(error, "%s", bounds->refusal);
}

void bounds_clear(Bounds *bounds)
{
    g_clear_pointer(&bounds->pids, cgroup_free);
    g_clear_pointer(&bounds->memory, cgroup_free);
    g_clear_pointer(&bounds->refusal, g_free);
}

/* Whether RLIMIT_NPROC applies to this process. The kernel is asked, because it exempts the host's
 * root, who may have any uid in this namespace. */
static gboolean rlimit_binds(rlim_t most)
{
    if (setrlimit(RLIMIT_NPROC, &(struct rlimit){0, most}) < 0)
        return FALSE;
    pid_t child = sys_clone(SIGCHLD);
    if (child == 0)
        _exit(0);
    if (child > 0)
        waitpid(child, NULL, 0);
    return child < 0;
}

gboolean bounds_join(const Bounds *bounds, GError **error)
{
    const Cgroup *cgroups[] = {bounds->memory, bounds->pids};
    for (gsize i = 0; i < G_N_ELEMENTS(cgroups); i++)
        if (cgroups[i] && cgroups[i]->procs >= 0 && !fd_write_all(cgroups[i]->procs, "0", 1))
            return error_errno(error, "cannot join the cgroup '%s'", cgroups[i]->path);
    return TRUE;
}

gboolean bounds_set_rlimit(const Bounds *bounds, int others, GError **error)
{
    if (!bounds->rlimit)
        return TRUE;
    struct rlimit present;
    getrlimit(RLIMIT_NPROC, &present);
    rlim_t most = MIN((rlim_t)(bounds->rlimit + others), present.rlim_max);
    if (!rlimit_binds(most))
        return error_set(error, "%s", bounds->refusal);
    return setrlimit(RLIMIT_NPROC, &(struct rlimit){most, most}) == 0 ||
           error_errno(error, "cannot limit processes");
}
