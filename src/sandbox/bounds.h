/* Enforces a run's memory and process limits: by a cgroup where one is available, else, for
 * processes, RLIMIT_NPROC. No rlimit bounds the memory of a whole tree. */
#pragma once

#include "policy/policy.h"
#include "sandbox/cgroup.h"

typedef struct {
    Cgroup *memory;
    Cgroup *pids;
    gint64 rlimit; /* the limit on processes, or 0 */
    char *refusal; /* why there is no cgroup to limit processes */
} Bounds;

/* Call in the launcher. Fails for a limit that cannot be enforced. */
gboolean bounds_prepare(Bounds *bounds, const Limit *memory, const Limit *pids,
                        gboolean in_namespace, GError **error);
void bounds_clear(Bounds *bounds);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Bounds, bounds_clear)

/* Call in the command's process, once it has no capabilities. `others` is the number of berth's own
 * processes in its user namespace. */
gboolean bounds_join(const Bounds *bounds, GError **error);
gboolean bounds_set_rlimit(const Bounds *bounds, int others, GError **error);
