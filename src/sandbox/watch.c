#include "sandbox/watch.h"

#include <limits.h>
#include <signal.h>
#include <sys/inotify.h>

#include "base/file.h"
#include "base/path.h"
#include "base/syscall.h"
#include "base/text.h"
#include "sandbox/mappings.h"

/* Events gather between two drains, so that no open has to wake the launcher. The kernel's queue
 * holds 16384 of them. */
enum {
    REST_MS = 5,
    BUSY_REST_MS = 1,
    BUSY_EVENTS = 2048,
    BUFFER_SIZE = 64 * 1024,
    LARGEST_EVENT = sizeof(struct inotify_event) + NAME_MAX + 1,
};

/* What is renamed counts as opened, as it may be read under a name that is not watched. That
 * covers the files of a directory that is rebuilt (see rebuild.h), which loses its watch. */
#define EVENTS (IN_OPEN | IN_MOVED_FROM)

static gint64 now_ms(void)
{
    return time_now(CLOCK_MONOTONIC) / NS_PER_MS;
}

static void give_up(Watch *watch)
{
    g_clear_pointer(&watch->opened, g_hash_table_unref);
}

/* Without namespaces, a directory may have been moved aside for the run. */
static char *find_real(const Launch *launch, const char *dir)
{
    if (!launch->mappings)
        return path_join(launch->stage, dir);
    g_autofree char *inside = path_join(launch->policy->workspace, dir);
    char *real = mappings_to_real(launch->mappings, inside);
    return real ? real : path_join(launch->stage, dir);
}

static gboolean add_directory(Watch *watch, const Launch *launch, char *dir)
{
    g_autofree char *real = find_real(launch, dir);
    int number = inotify_add_watch(watch->fd, real, EVENTS | IN_ONLYDIR | IN_DONT_FOLLOW);
    if (number < 0)
        return errno == ENOENT;
    /* One directory may have two paths, which its events could not tell apart. */
    const char *earlier = g_hash_table_lookup(watch->dirs, GINT_TO_POINTER(number));
    g_hash_table_insert(watch->dirs, GINT_TO_POINTER(number), dir);
    return !earlier || g_str_equal(earlier, dir);
}

void watch_start(Watch *watch, const Launch *launch)
{
    *watch = (Watch){.fd = launch->watched ? inotify_init1(IN_CLOEXEC | IN_NONBLOCK) : -1};
    if (!launch->watched || watch->fd < 0)
        return;
    watch->dirs = g_hash_table_new(NULL, NULL);
    watch->opened = string_set_new();
    for (guint i = 0; watch->opened && i < launch->watched->len; i++)
        if (!add_directory(watch, launch, launch->watched->pdata[i]))
            give_up(watch);
}

int watch_prepare(const Watch *watch, struct pollfd *entry, int timeout)
{
    int rest = watch->opened ? (int)MAX(watch->rests_until - now_ms(), 0) : 0;
    *entry = (struct pollfd){.fd = watch->opened && !rest ? watch->fd : -1, .events = POLLIN};
    return rest && (timeout < 0 || rest < timeout) ? rest : timeout;
}

/* `path` is only a scratch buffer. */
static void note_event(Watch *watch, const struct inotify_event *event, GString *path)
{
    if (event->mask & (IN_Q_OVERFLOW | IN_UNMOUNT)) {
        give_up(watch);
        return;
    }
    const char *dir = g_hash_table_lookup(watch->dirs, GINT_TO_POINTER(event->wd));
    if (!dir || !(event->mask & EVENTS))
        return;
    g_string_assign(path, dir);
    if (event->len && *dir)
        g_string_append_c(path, '/');
    if (event->len)
        g_string_append(path, event->name);
    if (!g_hash_table_contains(watch->opened, path->str))
        g_hash_table_add(watch->opened, g_strdup(path->str));
}

/* Returns the number of events. Sets *more if the buffer was too small for all. */
static guint read_events(Watch *watch, gboolean *more)
{
    _Alignas(struct inotify_event) char buffer[BUFFER_SIZE];
    gssize size = read(watch->fd, buffer, sizeof buffer);
    if (size < 0 && errno != EAGAIN)
        give_up(watch);
    g_autoptr(GString) path = g_string_new(NULL);
    guint count = 0;
    for (gssize at = 0; watch->opened && at < size; count++) {
        const struct inotify_event *event = (const void *)(buffer + at);
        note_event(watch, event, path);
        at += (gssize)(sizeof *event + event->len);
    }
    *more = size > BUFFER_SIZE - LARGEST_EVENT;
    return count;
}

void watch_drain(Watch *watch)
{
    guint count = 0;
    for (gboolean more = TRUE; more && watch->opened;)
        count += read_events(watch, &more);
    watch->rests_until = now_ms() + (count < BUSY_EVENTS ? REST_MS : BUSY_REST_MS);
}

GHashTable *watch_finish(Watch *watch)
{
    watch_drain(watch);
    g_clear_pointer(&watch->dirs, g_hash_table_unref);
    return g_steal_pointer(&watch->opened);
}

void watch_close_detached(int fd)
{
    int gate[2] = {-1, -1};
    if (pipe2(gate, O_CLOEXEC) == 0 && sys_clone(SIGCHLD) == 0) {
        dup2(fd, 0);
        dup2(gate[0], 1);
        close_range(2, G_MAXUINT, 0);
        poll(&(struct pollfd){.fd = 1}, 1, -1);
        _exit(0);
    }
    close(fd);
    fd_close(&gate[0]);
    fd_close(&gate[1]);
}
