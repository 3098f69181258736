/* system() and popen(). libc's versions start their shell without passing through any wrapper. */
#include "shim/shim.h"

#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct Pipe Pipe;
struct Pipe {
    Pipe *next;
    FILE *stream;
    int fd;
    pid_t pid;
};

static struct {
    pthread_mutex_t lock;
    Pipe *pipes;
    unsigned waiting; /* threads in system(), for which SIGINT and SIGQUIT are ignored */
    struct sigaction interrupt, quit;
} shells = {.lock = PTHREAD_MUTEX_INITIALIZER};

static int start_shell(pid_t *pid, const char *command, const posix_spawn_file_actions_t *actions,
                       const posix_spawnattr_t *attributes)
{
    char *argv[] = {(char *)"sh", (char *)"-c", (char *)command, NULL};
    return posix_spawn(pid, "/bin/sh", actions, attributes, argv, environ);
}

static int wait_for(pid_t pid)
{
    int status;
    return TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) == pid ? status : -1;
}

/* Gives the signals that the child has to reset. */
static void ignore_terminal(sigset_t *reset)
{
    pthread_mutex_lock(&shells.lock);
    if (shells.waiting++ == 0) {
        sigaction(SIGINT, &(struct sigaction){.sa_handler = SIG_IGN}, &shells.interrupt);
        sigaction(SIGQUIT, &(struct sigaction){.sa_handler = SIG_IGN}, &shells.quit);
    }
    sigemptyset(reset);
    if (shells.interrupt.sa_handler != SIG_IGN)
        sigaddset(reset, SIGINT);
    if (shells.quit.sa_handler != SIG_IGN)
        sigaddset(reset, SIGQUIT);
    pthread_mutex_unlock(&shells.lock);
}

static void heed_terminal(void)
{
    pthread_mutex_lock(&shells.lock);
    if (--shells.waiting == 0) {
        sigaction(SIGINT, &shells.interrupt, NULL);
        sigaction(SIGQUIT, &shells.quit, NULL);
    }
    pthread_mutex_unlock(&shells.lock);
}

EXPORT int system(const char *command)
{
    if (!command)
        return access("/bin/sh", X_OK) == 0;
    sigset_t reset, child, mask;
    ignore_terminal(&reset);
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    pthread_sigmask(SIG_BLOCK, &child, &mask);

    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &mask);
    posix_spawnattr_setsigdefault(&attributes, &reset);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    pid_t pid;
    int failure = start_shell(&pid, command, NULL, &attributes);
    int status = failure ? W_EXITCODE(127, 0) : wait_for(pid);
    posix_spawnattr_destroy(&attributes);

    heed_terminal();
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    errno = failure ? failure : errno;
    return status;
}

/* The child gets `end` as `target`, and none of the other pipes. Returns an errno value. */
static int start_piped(Pipe *self, const char *command, int end, int target)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    pthread_mutex_lock(&shells.lock);
    int failure = posix_spawn_file_actions_adddup2(&actions, end, target);
    for (const Pipe *other = shells.pipes; other && !failure; other = other->next)
        if (other->fd != target)
            failure = posix_spawn_file_actions_addclose(&actions, other->fd);
    if (!failure && !(failure = start_shell(&self->pid, command, &actions, NULL))) {
        self->next = shells.pipes;
        shells.pipes = self;
    }
    pthread_mutex_unlock(&shells.lock);
    posix_spawn_file_actions_destroy(&actions);
    return failure;
}

EXPORT FILE *popen(const char *command, const char *mode)
{
    bool writes = strchr(mode, 'w');
    int ends[2];
    if (mode[strspn(mode, "rwe")] || writes == (strchr(mode, 'r') != NULL)) {
        errno = EINVAL;
        return NULL;
    }
    if (pipe2(ends, O_CLOEXEC) < 0)
        return NULL;
    Pipe *self = malloc(sizeof *self);
    FILE *stream = self ? fdopen(ends[writes], writes ? "w" : "r") : NULL;
    if (stream)
        *self = (Pipe){.stream = stream, .fd = ends[writes]};
    int failure = stream ? start_piped(self, command, ends[!writes], !writes) : ENOMEM;
    close(ends[!writes]);
    if (!failure) {
        fcntl(ends[writes], F_SETFD, strchr(mode, 'e') ? FD_CLOEXEC : 0);
        return stream;
    }
    (void)(stream ? fclose(stream) : close(ends[writes]));
    free(self);
    errno = failure;
    return NULL;
}

/* The stream's child, which is then forgotten, or 0. */
static pid_t take_child(const FILE *stream)
{
    if (!__atomic_load_n(&shells.pipes, __ATOMIC_RELAXED))
        return 0;
    pthread_mutex_lock(&shells.lock);
    Pipe **link = &shells.pipes;
    while (*link && (*link)->stream != stream)
        link = &(*link)->next;
    Pipe *found = *link;
    if (found)
        *link = found->next;
    pthread_mutex_unlock(&shells.lock);
    pid_t pid = found ? found->pid : 0;
    free(found);
    return pid;
}

/* In glibc, fclose() also does the work of pclose(), and programs rely on that. */
DECLARE_NEXT(fclose);
EXPORT int fclose(FILE *stream)
{
    pid_t pid = take_child(stream);
    int result = NEXT(fclose)(stream);
    return pid ? wait_for(pid) : result;
}

EXPORT int pclose(FILE *stream)
{
    return fclose(stream);
}
