#include "sandbox/supervisor.h"

#include <sched.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/error.h"
#include "base/file.h"
#include "base/syscall.h"
#include "base/text.h"
#include "sandbox/channel.h"
#include "sandbox/init.h"
#include "sandbox/programs.h"
#include "sandbox/streams.h"
#include "sandbox/watch.h"

enum {
    EXIT_TIMEOUT = 124,
    EXIT_OUTPUT_LOST = 125
};

typedef struct {
    const Launch *launch;
    Streams streams;
    Bounds bounds;
    Watch watch;
    Sighting sighting;
    int channel;
    int signals;
    gboolean suspending;    /* a SIGTSTP has been passed on to the job */
    gboolean had_keystroke; /* a signal came from a terminal */
    gboolean ended;
    Ending *ending;
    GError *error;
} Launcher;

static sigset_t list_signals(void)
{
    static const int caught[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGUSR1,
                                 SIGUSR2, SIGALRM, SIGTSTP, SIGCONT, SIGWINCH};
    sigset_t set;
    sigemptyset(&set);
    for (gsize i = 0; i < G_N_ELEMENTS(caught); i++)
        sigaddset(&set, caught[i]);
    return set;
}

static int catch_signals(void)
{
    sigset_t set = list_signals();
    sigprocmask(SIG_BLOCK, &set, NULL);
    return signalfd(-1, &set, SFD_CLOEXEC);
}

static void handle_signal(Launcher *self)
{
    struct signalfd_siginfo info;
    if (read(self->signals, &info, sizeof info) != sizeof info || (pid_t)info.ssi_pid == getpid())
        return;
    int number = (int)info.ssi_signo;
    if (number == SIGWINCH || number == SIGCONT)
        terminal_copy_size(&self->streams.terminal, self->streams.master);
    if (number == SIGWINCH && self->streams.terminal.wanted)
        return; /* the inner terminal has already signalled the job */
    if (number == SIGINT || number == SIGQUIT || number == SIGTERM || number == SIGHUP)
        self->ending->interrupt = number;
    self->had_keystroke |= number == SIGINT && info.ssi_code == SI_KERNEL;
    self->suspending |= number == SIGTSTP;
    channel_send(self->channel, MESSAGE_SIGNAL, number, NULL, -1);
}

/* Stops the launcher along with the job, so that the caller's shell takes over. The job is left to
 * be continued. */
static void suspend(Launcher *self, int number, gboolean with_group)
{
    streams_drain(&self->streams);
    terminal_release(&self->streams.terminal);
    sigset_t stop, resume, old;
    sigemptyset(&stop);
    sigaddset(&stop, SIGTSTP);
    sigemptyset(&resume);
    sigaddset(&resume, SIGCONT);
    sigprocmask(SIG_UNBLOCK, &stop, &old);
    kill(with_group ? 0 : getpid(), number);
    sigprocmask(SIG_SETMASK, &old, NULL);
    self->suspending = FALSE;
    /* Discard the shell's SIGCONT. Passed on as well, it could undo the job's next stop. */
    sigtimedwait(&resume, NULL, &(struct timespec){0});
    terminal_copy_size(&self->streams.terminal, self->streams.master);
}

static void handle_stop(Launcher *self, int number)
{
    Terminal *terminal = &self->streams.terminal;
    if ((number == SIGTTIN || number == SIGTTOU) && terminal->fd >= 0 && !terminal->wanted) {
        terminal->wanted = TRUE;
        if (self->suspending) /* a job that has stopped does not stop again */
            suspend(self, SIGTSTP, FALSE);
        streams_take_keyboard(&self->streams);
        if (!terminal->taken)
            suspend(self, number, TRUE);
        channel_send(self->channel, MESSAGE_FOREGROUND, 0, NULL, -1);
    } else if (self->suspending || terminal->taken) {
        suspend(self, SIGTSTP, !self->suspending);
        streams_take_keyboard(&self->streams);
        channel_send(self->channel, MESSAGE_SIGNAL, SIGCONT, NULL, -1);
    }
}

/* Without berth, the calling script would have had the signal too. */
static void handle_keystroke(Launcher *self, int number)
{
    self->ending->interrupt = number;
    self->had_keystroke = TRUE;
    kill(0, number);
}

static void handle_end(Launcher *self, int status)
{
    Ending *ending = self->ending;
    self->ended = TRUE;
    if (self->bounds.pids && cgroup_was_hit(self->bounds.pids, CONTROLLER_PIDS))
        ending->limit = MAX(ending->limit, HIT_PIDS);
    if (self->bounds.memory && cgroup_was_hit(self->bounds.memory, CONTROLLER_MEMORY))
        ending->limit = MAX(ending->limit, HIT_MEMORY);
    ending->status = ending->limit == HIT_TIMEOUT ? EXIT_TIMEOUT
                     : WIFSIGNALED(status)        ? 128 + WTERMSIG(status)
                                                  : WEXITSTATUS(status);
    ending->ended_by_ctrl_c =
        self->had_keystroke && WIFSIGNALED(status) && WTERMSIG(status) == SIGINT;
    ending->killed =
        ending->limit >= HIT_MEMORY || (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
}

static void handle_message(Launcher *self)
{
    Message message;
    int fd = -1;
    if (!channel_receive(self->channel, &message, &fd))
        handle_end(self, SIGKILL); /* init ends without a message only by SIGKILL */
    else if (message.kind == MESSAGE_FAILED && !self->error)
        error_set(&self->error, "%s", message.text);
    else if (message.kind == MESSAGE_TERMINAL)
        streams_set_master(&self->streams, fd);
    else if (message.kind == MESSAGE_EXEC_FAILED)
        self->ending->exec_errno = message.value;
    else if (message.kind == MESSAGE_KEYSTROKE)
        handle_keystroke(self, message.value);
    else if (message.kind == MESSAGE_STOPPED)
        handle_stop(self, message.value);
    else if (message.kind == MESSAGE_UNBOUNDED)
        self->ending->unbounded = TRUE;
    else if (message.kind == MESSAGE_LIMIT)
        self->ending->limit = MAX(self->ending->limit, (Hit)message.value);
    else if (message.kind == MESSAGE_PROGRAMS)
        self->sighting.programs = programs_receive(fd, message.value, self->launch->mappings);
    else if (message.kind == MESSAGE_OUTLIVED)
        strings_add_once(self->sighting.outlived, message.text);
    else if (message.kind == MESSAGE_WRITTEN)
        g_ptr_array_add(self->sighting.written,
                        g_strconcat(message.text, message.value ? "/" : "", NULL));
    else if (message.kind == MESSAGE_ENDED)
        handle_end(self, message.value);
}

static void serve(Launcher *self)
{
    while (!self->ended) {
        struct pollfd fds[RELAY_COUNT + 3] = {[RELAY_COUNT] = {self->signals, POLLIN, 0},
                                              {self->channel, POLLIN, 0}};
        int timeout = streams_prepare(&self->streams, fds);
        timeout = watch_prepare(&self->watch, &fds[RELAY_COUNT + 2], timeout);
        if (poll(fds, G_N_ELEMENTS(fds), timeout) <= 0)
            continue;
        streams_dispatch(&self->streams, fds);
        if (fds[RELAY_COUNT].revents)
            handle_signal(self);
        if (fds[RELAY_COUNT + 1].revents)
            handle_message(self);
        if (fds[RELAY_COUNT + 2].revents)
            watch_drain(&self->watch);
    }
}

static pid_t start_init(Launcher *self, const Launch *launch, GError **error)
{
    int pair[2];
    gboolean apart = launch->policy->backend->isolates;
    gboolean offline = apart && !launch->policy->net;
    int network = offline ? network_wait(launch->network, error) : -1;
    if (offline && network < 0)
        return -1;
    if ((self->signals = catch_signals()) < 0 ||
        socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0) {
        error_errno(error, "cannot start the sandbox");
        return -1;
    }
    self->channel = pair[0];
    auto_fd int other = pair[1];
    auto_fd int mounts = open("/proc/self/ns/mnt", O_RDONLY | O_CLOEXEC);
    pid_t pid =
        sys_clone(SIGCHLD | (apart ? CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWIPC | CLONE_NEWUTS : 0));
    if (pid == 0) {
        close(self->channel);
        init_main(
            launch, &self->streams, &self->bounds,
            &(Handover){
                .channel = other, .network = network, .mounts = mounts, .watch = self->watch.fd});
    }
    if (pid < 0)
        error_errno(error, "cannot create the sandbox's namespaces");
    streams_close_inner(&self->streams);
    return pid;
}

static void hand_over_sighting(Launcher *self)
{
    const Launch *launch = self->launch;
    if (!launch->sighting || self->error) {
        sighting_clear(&self->sighting);
        return;
    }
    if (!g_str_equal(launch->workspace, launch->policy->workspace))
        g_string_replace(self->sighting.messages, launch->workspace, launch->policy->workspace, 0);
    *launch->sighting = self->sighting;
}

gboolean supervisor_execute(const Launch *launch, Ending *ending, GError **error)
{
    Launcher self = {.launch = launch, .channel = -1, .signals = -1, .ending = ending};
    *ending = (Ending){0};
    self.sighting = (Sighting){
        .messages = g_string_new(NULL), .outlived = strings_new(), .written = strings_new()};
    watch_start(&self.watch, launch);
    pid_t init =
        streams_init(&self.streams, launch, &self.error) &&
                bounds_prepare(&self.bounds, &launch->policy->memory, &launch->policy->pids,
                               launch->policy->backend->isolates, &self.error)
            ? start_init(&self, launch, &self.error)
            : -1;
    ending->init = MAX(init, 0);
    ending->unbounded = self.bounds.refusal && !self.bounds.rlimit;
    streams_keep_tail(&self.streams, self.sighting.messages);
    if (init > 0)
        serve(&self);
    self.sighting.opened = watch_finish(&self.watch);
    /* Only an init with namespaces outlives the launcher. */
    if (init > 0 && launch->policy->backend->isolates && self.watch.fd > 0)
        ending->watch = g_steal_fd(&self.watch.fd);
    fd_close(&self.watch.fd);
    streams_clear(&self.streams);
    hand_over_sighting(&self);
    /* The command wrote to a pipe, so it could not notice that its output was lost. */
    if ((ending->output_errno = streams_find_failure(&self.streams)) && ending->status == 0)
        ending->status = EXIT_OUTPUT_LOST;
    bounds_clear(&self.bounds);
    fd_close(&self.channel);
    fd_close(&self.signals);
    if (self.error) {
        *ending = (Ending){.init = ending->init, .watch = ending->watch};
        g_propagate_error(error, self.error);
    }
    return !self.error;
}

void supervisor_release(Ending *ending)
{
    if (ending->init > 0 && kill(ending->init, SIGKILL) == 0)
        TEMP_FAILURE_RETRY(waitpid(ending->init, NULL, 0));
    ending->init = 0;
    if (ending->watch > 0)
        watch_close_detached(ending->watch);
    ending->watch = 0;
    sigset_t set = list_signals();
    if (!ending->interrupt)
        sigprocmask(SIG_UNBLOCK, &set, NULL);
}
