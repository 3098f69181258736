#include "sandbox/init.h"

#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "base/dir.h"
#include "base/error.h"
#include "base/file.h"
#include "base/syscall.h"
#include "base/text.h"
#include "sandbox/channel.h"
#include "sandbox/command.h"
#include "sandbox/descendants.h"
#include "sandbox/listener.h"
#include "sandbox/namespace.h"
#include "sandbox/probes.h"
#include "sandbox/programs.h"
#include "sandbox/root.h"

enum {
    CENSUS_MS = 50,
    SWEEP_MS = 10,  /* nothing announces that an orphan has been handed to a subreaper */
    GRACE_MS = 2000 /* for processes that outlive the command, such as a make that is tidying up */
};

typedef struct {
    const Launch *launch;
    const Bounds *bounds;
    const Handover *handover;
    int channel;
    int children; /* readable when a child has changed state */
    int terminal; /* the slave, or -1 */
    int listener; /* or -1 */
    pid_t job;    /* the process group */
    pid_t command;
    int status;
    Hit limit;
    GHashTable *programs; /* as in programs.h */
    GArray *probes;       /* as in probes.h */
} Init;

/* Leads the job's process group, as a calling shell would. So an interactive shell inside takes a
 * group of its own, and only keystrokes that would have reached the caller are reported. */
G_GNUC_NORETURN static void watch_keystrokes(int channel)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGINT);
    sigaddset(&set, SIGQUIT);
    sigaddset(&set, SIGTERM);
    for (;;) {
        siginfo_t info;
        int number = sigwaitinfo(&set, &info);
        if (number == SIGTERM && info.si_code == SI_QUEUE) /* from init, not for the job */
            _exit(0);
        if (number > 0 && info.si_code == SI_KERNEL)
            channel_send(channel, MESSAGE_KEYSTROKE, number, NULL, -1);
    }
}

static gboolean set_up_terminal(Init *init, const Terminal *outer, GError **error)
{
    auto_fd int master = -1;
    if ((init->terminal = terminal_create_inner(outer, &master, error)) < 0)
        return FALSE;
    channel_send(init->channel, MESSAGE_TERMINAL, 0, NULL, master);
    fd_close(&master);
    if ((init->job = sys_clone(SIGCHLD)) == 0)
        watch_keystrokes(init->channel);
    return (init->job > 0 && setpgid(init->job, init->job) == 0 &&
            (!outer->alone || tcsetpgrp(init->terminal, init->job) == 0)) ||
           error_errno(error, "cannot give the command its terminal");
}

/* Keeps the command's streams and the few descriptors that init needs, and closes all else. */
static gboolean arrange_descriptors(const Init *init, const Streams *streams)
{
    for (int fd = 0; fd < 3; fd++)
        if (streams->inner[fd] >= 0 && dup2(streams->inner[fd], fd) < 0)
            return FALSE;
    const Bounds *bounds = init->bounds;
    int kept[] = {init->channel,
                  init->handover->mounts,
                  init->handover->watch,
                  init->launch->end_fd,
                  bounds->memory ? bounds->memory->procs : -1,
                  bounds->pids ? bounds->pids->procs : -1};
    const GArray *pipes = init->launch->pipes;
    for (unsigned first = 3;;) {
        unsigned next = G_MAXUINT;
        for (gsize i = 0; i < G_N_ELEMENTS(kept); i++)
            if (kept[i] >= (int)first)
                next = MIN(next, (unsigned)kept[i]);
        for (guint i = 0; pipes && i < pipes->len; i++)
            if (g_array_index(pipes, int, i) >= (int)first)
                next = MIN(next, (unsigned)g_array_index(pipes, int, i));
        if (next > first && close_range(first, next - 1, 0) < 0)
            return FALSE;
        if (next == G_MAXUINT)
            return TRUE;
        first = next + 1;
    }
}

static gboolean is_first(const Init *init)
{
    return init->launch->policy->backend->isolates;
}

static gboolean isolate(const Launch *launch, GError **error)
{
    auto_fd int proc = open("/proc", O_PATH | O_CLOEXEC);
    if (sethostname(POLICY_HOSTNAME, strlen(POLICY_HOSTNAME)) < 0)
        return error_errno(error, "cannot set the sandbox's host name");
    /* Root's launcher may have done without a user namespace. */
    return root_enter(launch->rules, error) &&
           (geteuid() != 0 || namespace_enter_user(proc, error));
}

static gboolean start_command(Init *init, GError **error)
{
    const Launch *launch = init->launch;
    Attempt first = {0};
    init->probes = probes_take(launch);
    init->command =
        command_start(launch, init->bounds, init->job, init->channel, &init->listener, &first);
    if (init->command < 0)
        return error_errno(error, "cannot start the command");
    if (!init->job)
        init->job = init->command;
    if (init->listener < 0)
        return TRUE;
    listener_tune(init->listener);
    init->programs = launch->notes_programs ? string_set_new() : NULL;
    programs_note_in(&init->programs, launch->directory, first.path);
    if (first.by_shell)
        programs_note_in(&init->programs, launch->directory, EXEC_SHELL);
    return TRUE;
}

static gboolean set_up(Init *init, const Streams *streams, GError **error)
{
    const Launch *launch = init->launch;
    sigset_t all, child;
    sigfillset(&all);
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    /* A launcher that died before the first call shows as a hang-up. Without a PID namespace, init
     * has to outlive it to end the rest. */
    if ((is_first(init) ? prctl(PR_SET_PDEATHSIG, SIGKILL) : prctl(PR_SET_CHILD_SUBREAPER, 1)) <
            0 ||
        poll(&(struct pollfd){init->channel, 0, 0}, 1, 0) != 0 ||
        sigprocmask(SIG_SETMASK, &all, NULL) < 0 || setsid() < 0 ||
        (init->handover->network >= 0 && setns(init->handover->network, CLONE_NEWNET) < 0) ||
        !arrange_descriptors(init, streams) ||
        (init->children = signalfd(-1, &child, SFD_CLOEXEC | SFD_NONBLOCK)) < 0)
        return error_errno(error, "cannot start the sandbox");
    if (is_first(init) && !isolate(launch, error))
        return FALSE;
    /* This process holds the caller's whole environment, and capabilities. */
    if (prctl(PR_SET_DUMPABLE, 0) < 0)
        return error_errno(error, "cannot protect the sandbox's init");
    if (streams->terminal.fd >= 0 && !set_up_terminal(init, &streams->terminal, error))
        return FALSE;
    for (int fd = 0; fd < 3; fd++)
        if (streams->inner[fd] == STREAM_TERMINAL && dup2(init->terminal, fd) < 0)
            return error_errno(error, "cannot give the command its terminal");

    /* Init closes its copies of the streams, so that a reader sees the end when the command closes
     * one. */
    if (!start_command(init, error))
        return FALSE;
    for (guint i = 0; launch->pipes && i < launch->pipes->len; i++)
        close(g_array_index(launch->pipes, int, i));
    return close_range(0, 2, 0) == 0;
}

/* FALSE once there are no children left. */
static gboolean reap(Init *init)
{
    struct signalfd_siginfo info;
    while (read(init->children, &info, sizeof info) > 0)
        continue;
    int status;
    pid_t pid;
    while ((pid = waitpid(-1, &status, WNOHANG | WUNTRACED | __WALL)) > 0) {
        if (pid == init->command && WIFSTOPPED(status)) {
            channel_send(init->channel, MESSAGE_STOPPED, WSTOPSIG(status), NULL, -1);
        } else if (pid == init->command) {
            init->status = status;
            init->command = 0;
        }
    }
    return pid == 0;
}

/* A stopped process has to be continued before it can act on SIGTERM. */
static void signal_all(const Init *init, int number)
{
    if (!is_first(init))
        descendants_signal(number);
    else if (kill(-1, number) == 0 && number == SIGTERM)
        kill(-1, SIGCONT);
}

G_GNUC_NORETURN static void abandon(Init *init)
{
    while (!is_first(init) && reap(init)) {
        signal_all(init, SIGKILL);
        poll(&(struct pollfd){init->children, POLLIN, 0}, 1, SWEEP_MS);
    }
    if (init->launch->leftover)
        dir_remove_at(AT_FDCWD, init->launch->leftover);
    _exit(1);
}

static void obey(Init *init)
{
    Message message;
    if (!channel_receive(init->channel, &message, NULL))
        abandon(init);
    if (message.kind == MESSAGE_FOREGROUND)
        tcsetpgrp(init->terminal, getpgid(init->command));
    int number = message.kind == MESSAGE_SIGNAL ? message.value : SIGCONT;
    pid_t group = getpgid(init->command);
    kill(-init->job, number);
    if (group > 1 && group != init->job)
        kill(-group, number);
}

static void name_the_rest(const Init *init)
{
    g_autoptr(GPtrArray) names = descendants_name(init->terminal >= 0 ? init->job : 0);
    for (guint i = 0; i < names->len; i++)
        channel_send(init->channel, MESSAGE_OUTLIVED, 0, names->pdata[i], -1);
}

static void end_the_rest(Init *init)
{
    if (!reap(init))
        return;
    if (!init->command)
        name_the_rest(init);
    if (init->terminal >= 0)
        sigqueue(init->job, SIGTERM, (union sigval){0});
    signal_all(init, SIGTERM);
    gint64 deadline = time_now(CLOCK_MONOTONIC) + GRACE_MS * NS_PER_MS;
    while (reap(init)) {
        gint64 left = (deadline - time_now(CLOCK_MONOTONIC)) / NS_PER_MS;
        if (left <= 0)
            signal_all(init, SIGKILL);
        struct pollfd fds[] = {{.fd = init->children, .events = POLLIN},
                               {.fd = init->listener, .events = POLLIN}};
        poll(fds, G_N_ELEMENTS(fds), left > 0 ? (int)left : SWEEP_MS);
        listener_serve(&init->listener, fds[1].revents, init->launch, &init->programs);
    }
}

/* The threads that count against the limit on processes. */
static gint64 count_threads(const Init *init)
{
    gint64 count = init->terminal >= 0 ? -2 : -1;
    g_auto(GStrv) names = dir_list_at(AT_FDCWD, "/proc");
    for (char **name = names; name && *name; name++) {
        g_autofree char *tasks = g_strconcat("/proc/", *name, "/task", NULL);
        struct stat st;
        if (g_ascii_isdigit(**name) && stat(tasks, &st) == 0)
            count += (gint64)st.st_nlink - 2;
    }
    return count;
}

/* The kernel does not tell when an rlimit refuses a process, so init counts the processes
 * itself. */
static void count_processes(Init *init)
{
    gint64 most = init->bounds->rlimit;
    if (!most || init->limit >= HIT_PIDS)
        return;
    gboolean ended = !init->command;
    g_autofree char *last = file_read_text("/proc/sys/kernel/ns_last_pid");
    if (last && g_ascii_strtoll(last, NULL, 10) <= most)
        return;
    if (count_threads(init) + ended >= most && (!ended || init->status != 0))
        init->limit = HIT_PIDS;
    else if (ended && init->status != 0)
        init->limit = HIT_MAYBE_PIDS;
}

static void supervise(Init *init)
{
    gint64 timeout = init->launch->policy->timeout.value;
    gint64 now = time_now(CLOCK_MONOTONIC) / NS_PER_MS;
    gint64 deadline = timeout ? now + timeout : G_MAXINT64;
    gint64 census = init->bounds->rlimit ? now + CENSUS_MS : G_MAXINT64;
    while (init->command) {
        struct pollfd fds[] = {{.fd = init->children, .events = POLLIN},
                               {.fd = init->channel, .events = POLLIN},
                               {.fd = init->listener, .events = POLLIN}};
        poll(fds, G_N_ELEMENTS(fds), (int)MIN(MIN(deadline, census) - now, G_MAXINT));
        if (fds[1].revents)
            obey(init);
        listener_serve(&init->listener, fds[2].revents, init->launch, &init->programs);
        if (fds[0].revents)
            reap(init);
        now = time_now(CLOCK_MONOTONIC) / NS_PER_MS;
        if (now >= census || !init->command) {
            count_processes(init);
            census = now + CENSUS_MS;
        }
        if (now >= deadline && init->command) {
            init->limit = HIT_TIMEOUT;
            return;
        }
    }
}

/* An exiting process releases its mounts first, and then its descriptors from the highest down. So
 * as descriptor 0, the watch holds up neither the overlay nor a lock. */
static void close_watch_last(const Init *init)
{
    if (init->handover->watch > 0 && dup3(init->handover->watch, 0, O_CLOEXEC) == 0)
        close(init->handover->watch);
}

void init_main(const Launch *launch, const Streams *streams, const Bounds *bounds,
               const Handover *handover)
{
    int channel = handover->channel;
    Init init = {.launch = launch,
                 .bounds = bounds,
                 .handover = handover,
                 .channel = channel,
                 .children = -1,
                 .terminal = -1,
                 .listener = -1};
    GError *error = NULL;
    if (!set_up(&init, streams, &error)) {
        channel_send(channel, MESSAGE_FAILED, 0,
                     error ? error->message : "cannot start the sandbox", -1);
        abandon(&init);
    }
    close_watch_last(&init);
    supervise(&init);
    end_the_rest(&init);
    if (init.limit)
        channel_send(channel, MESSAGE_LIMIT, (int)init.limit, NULL, -1);
    if (launch->end_fd >= 0 && init.limit != HIT_TIMEOUT)
        fd_write_all(launch->end_fd, &launch->end_mark, 1);
    probes_report(init.probes, launch, channel);
    programs_send(init.programs, channel);
    channel_send(channel, MESSAGE_ENDED, init.status, NULL, -1);
    while (is_first(&init))
        pause();
    if (handover->watch >= 0) /* the launcher closes its copy before it hangs up */
        poll(&(struct pollfd){.fd = channel}, 1, -1);
    _exit(0);
}
