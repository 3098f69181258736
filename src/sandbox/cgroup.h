/* A cgroup that bounds one resource for one run, in version 2 or in version 1. */
#pragma once

#include <glib.h>

typedef enum {
    CONTROLLER_MEMORY,
    CONTROLLER_PIDS,
} Controller;

typedef struct {
    char *path;
    int dir;   /* locked, so that other runs leave it alone */
    int procs; /* a process joins by writing "0" here */
    gboolean unified;
} Cgroup;

/* Version 2 has one hierarchy: if `beside` (may be NULL) is in it, the limit is set there. */
Cgroup *cgroup_new(Controller controller, gint64 limit, const Cgroup *beside, GError **error);

/* Whether the limit refused a process or killed one. */
gboolean cgroup_was_hit(const Cgroup *cgroup, Controller controller);

/* Removes the cgroup, once its processes have ended. */
void cgroup_free(Cgroup *cgroup);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Cgroup, cgroup_free)
