#include "sandbox/cgroup.h"

#include <string.h>
#include <sys/file.h>

#include "base/dir.h"
#include "base/error.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/path.h"
#include "policy/mounts.h"

#define PREFIX "berth-"

enum {
    STALE_SECONDS = 10
};

/* File names by version: [0] is 1, [1] is 2. */
static const struct {
    const char *name;
    const char *limit[2];
    const char *events[2];
    const char *event;
} CONTROLLERS[] = {
    [CONTROLLER_MEMORY] = {"memory",
                           {"memory.limit_in_bytes", "memory.max"},
                           {"memory.oom_control", "memory.events"},
                           "\noom_kill "},
    [CONTROLLER_PIDS] = {"pids",
                         {"pids.max", "pids.max"},
                         {"pids.events", "pids.events"},
                         "\nmax "},
};

static gboolean lists(const char *list, const char *word)
{
    g_auto(GStrv) words = g_strsplit_set(list ? list : "", ", ", -1);
    return g_strv_contains((const char **)words, word);
}

static char *read_in(const char *dir, const char *name)
{
    g_autofree char *path = path_join(dir, name);
    return file_read_text(path);
}

static gboolean write_in(const Cgroup *cgroup, const char *name, const char *text)
{
    auto_fd int fd = openat(cgroup->dir, name, O_WRONLY | O_CLOEXEC);
    return fd >= 0 && fd_write_all(fd, text, strlen(text));
}

/* The directory of this process's cgroup in the hierarchy that has the controller. */
static char *find_own(const char *controller, gboolean *unified)
{
    g_autofree char *text = file_read_text("/proc/self/cgroup");
    g_auto(GStrv) lines = g_strsplit(text ? text : "", "\n", -1);
    g_autofree char *own = NULL;
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, ":", 3); /* ID:CONTROLLERS:PATH */
        if (g_strv_length(fields) == 3 && (lists(fields[1], controller) || (!*fields[1] && !own))) {
            *unified = !*fields[1];
            g_free(own);
            own = g_strdup(fields[2]);
        }
    }
    g_autoptr(GPtrArray) mounts = mounts_read();
    for (guint i = mounts->len; own && i-- > 0;) {
        const Mount *mount = mounts->pdata[i];
        if (g_str_equal(mount->type, *unified ? "cgroup2" : "cgroup") &&
            (*unified || lists(mount->options, controller)) && path_below(own, mount->root))
            return path_rebase(own, mount->root, mount->point);
    }
    return NULL;
}

/* A killed launcher leaves its cgroup behind. The kernel removes none that is in use. */
static void sweep(const char *parent)
{
    auto_fd int dir = open(parent, O_PATH | O_DIRECTORY | O_CLOEXEC);
    g_auto(GStrv) names = dir_list_at(dir, "");
    for (char **name = names; name && *name; name++) {
        auto_fd int fd = g_str_has_prefix(*name, PREFIX)
                             ? file_open_at(dir, *name, O_RDONLY | O_DIRECTORY, 0)
                             : -1;
        gint64 made = fd < 0 ? 0 : g_ascii_strtoll(*name + strlen(PREFIX), NULL, 10);
        if (made > 0 && made < time(NULL) - STALE_SECONDS && flock(fd, LOCK_EX | LOCK_NB) == 0)
            unlinkat(dir, *name, AT_REMOVEDIR);
    }
}

static gboolean create(Cgroup *cgroup, const char *own, const char *controller, GError **error)
{
    /* In version 2, a cgroup that holds processes cannot give controllers to its children, so the
     * new one goes beside the caller's, and takes over its limits. */
    g_autofree char *given = read_in(own, "cgroup.subtree_control");
    gboolean beside = cgroup->unified && !lists(given, controller);
    g_autofree char *parent = beside ? path_parent(own) : g_strdup(own);
    g_autofree char *offered = read_in(parent, "cgroup.subtree_control");
    if (cgroup->unified && !lists(offered, controller))
        return error_set(error, "the cgroup '%s' has no %s controller to give", own, controller);

    sweep(parent);
    g_autofree char *id = hash_random_id();
    g_autofree char *path =
        g_strdup_printf("%s/" PREFIX "%lld-%s", parent, (long long)time(NULL), id);
    if (mkdir(path, 0755) < 0)
        return error_errno(error, "cannot create a cgroup in '%s'", parent);
    cgroup->path = g_steal_pointer(&path);
    if ((cgroup->dir = open(cgroup->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0 ||
        flock(cgroup->dir, LOCK_SH) < 0 ||
        (cgroup->procs = openat(cgroup->dir, "cgroup.procs", O_WRONLY | O_CLOEXEC)) < 0)
        return error_errno(error, "cannot open the cgroup '%s'", cgroup->path);

    static const char *const inherited[] = {"memory.max", "memory.high", "pids.max", "cpu.max"};
    for (gsize i = 0; beside && i < G_N_ELEMENTS(inherited); i++) {
        g_autofree char *value = read_in(own, inherited[i]);
        if (value && !write_in(cgroup, inherited[i], value))
            return error_errno(error, "cannot carry '%s' over to a new cgroup", inherited[i]);
    }
    return TRUE;
}

static gboolean set_limit(const Cgroup *cgroup, Controller controller, gint64 limit, GError **error)
{
    const char *name = CONTROLLERS[controller].limit[cgroup->unified];
    g_autofree char *present = read_in(cgroup->path, name);
    gint64 inherited = present ? g_ascii_strtoll(present, NULL, 10) : 0;
    g_autofree char *text =
        g_strdup_printf("%" G_GINT64_FORMAT, inherited > 0 ? MIN(limit, inherited) : limit);
    if (!write_in(cgroup, name, text))
        return error_errno(error, "cannot set '%s/%s'", cgroup->path, name);
    if (controller != CONTROLLER_MEMORY)
        return TRUE;

    if (cgroup->unified ? write_in(cgroup, "memory.swap.max", "0")
                        : write_in(cgroup, "memory.memsw.limit_in_bytes", text) ||
                              write_in(cgroup, "memory.swappiness", "0"))
        return TRUE;
    g_autofree char *swaps = file_read_text("/proc/swaps");
    return !swaps || !strchr(swaps, '\n') ||
           error_set(error, "this kernel's cgroups do not count swap");
}

Cgroup *cgroup_new(Controller controller, gint64 limit, const Cgroup *beside, GError **error)
{
    g_autoptr(Cgroup) cgroup = g_new(Cgroup, 1);
    *cgroup = (Cgroup){NULL, -1, -1, FALSE};
    const char *name = CONTROLLERS[controller].name;
    g_autofree char *own = find_own(name, &cgroup->unified);
    if (!own) {
        error_set(error, "no cgroup with the %s controller is mounted", name);
        return NULL;
    }
    if (beside && beside->unified && cgroup->unified) {
        cgroup->path = g_strdup(beside->path);
        cgroup->dir = fcntl(beside->dir, F_DUPFD_CLOEXEC, 3);
    } else if (!create(cgroup, own, name, error)) {
        return NULL;
    }
    return set_limit(cgroup, controller, limit, error) ? g_steal_pointer(&cgroup) : NULL;
}

gboolean cgroup_was_hit(const Cgroup *cgroup, Controller controller)
{
    g_autofree char *events =
        read_in(cgroup->path, CONTROLLERS[controller].events[cgroup->unified]);
    g_autofree char *text = g_strconcat("\n", events, NULL);
    const char *line = strstr(text, CONTROLLERS[controller].event);
    return line && line[strlen(CONTROLLERS[controller].event)] != '0';
}

void cgroup_free(Cgroup *cgroup)
{
    if (cgroup->procs >= 0 || (cgroup->path && cgroup->dir < 0))
        rmdir(cgroup->path);
    fd_close(&cgroup->procs);
    fd_close(&cgroup->dir);
    g_free(cgroup->path);
    g_free(cgroup);
}
