/* Starts /berth/workspace/bin/tell in each way that libc has, and uses paths where little is
 * allowed: in a signal handler, on the smallest stack, and in many threads at once. */
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define BIN "/berth/workspace/bin"
#define TELL BIN "/tell"

enum {
    THREADS = 4,
    ROUNDS = 2000,
};

#define AFTER(split, call)                                                                         \
    {                                                                                              \
        pid_t child = split();                                                                     \
        if (child == 0)                                                                            \
            _exit((int)(call));                                                                    \
        finish(#call, child);                                                                      \
    }

static char *const ARGV[] = {(char *)"tell", (char *)"a b", NULL};
static char *const BARE[] = {(char *)"WORD=bare", NULL};
static _Atomic int failures, signals;

static void finish(const char *call, pid_t child)
{
    int status = -1;
    waitpid(child, &status, 0);
    printf("%s %s\n", status == 0 ? "ok" : "FAILED", call);
}

static void exec_each(void)
{
    AFTER(fork, execv(TELL, ARGV));
    AFTER(fork, execve(TELL, ARGV, BARE));
    AFTER(fork, execvp("tell", ARGV));
    AFTER(fork, execvpe("tell", ARGV, BARE));
    AFTER(fork, execl(TELL, "tell", "a", NULL));
    AFTER(fork, execle(TELL, "tell", NULL, BARE));
    AFTER(fork, execlp("lineless", "lineless", NULL));
    AFTER(fork, syscall(SYS_execve, TELL, ARGV, BARE));
    AFTER(fork, execveat(AT_FDCWD, TELL, ARGV, BARE, 0));
    AFTER(fork, clearenv() + execv(TELL, ARGV));
    AFTER(fork,
          fexecve(open("/bin/ls", O_CLOEXEC), (char *[]){(char *)"ls", (char *)TELL, NULL}, BARE));
    /* NOLINTNEXTLINE(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork) */
    AFTER(vfork, execve(TELL, ARGV, BARE));
}

static void spawn_each(void)
{
    pid_t child;
    posix_spawn_file_actions_t actions;
    finish("posix_spawnp", posix_spawnp(&child, "tell", NULL, NULL, ARGV, BARE) ? -1 : child);
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addchdir_np(&actions, BIN);
    posix_spawn_file_actions_addopen(&actions, 0, TELL, O_RDONLY, 0);
    finish("addchdir", posix_spawn(&child, "./tell", &actions, NULL, ARGV, BARE) ? -1 : child);
    posix_spawn_file_actions_destroy(&actions);
}

static void use_shells(void)
{
    char line[PATH_MAX];
    printf("system: %d\n", WEXITSTATUS(system("tell \"it's\"; echo $0 $PWD; exit 3")));
    printf("interrupted: %d\n", WTERMSIG(system("kill -INT $PPID; kill -INT $$")));
    FILE *first = popen("cat; ls " TELL, "w"), *second = popen("cat; exit 4", "we");
    fputs("written\n", first);
    printf("pclose: %d\n", pclose(first));
    printf("pclose: %d\n", WEXITSTATUS(pclose(second)));
    FILE *answer = popen(TELL, "r");
    while (fgets(line, sizeof line, answer))
        printf("read: %s", line);
    printf("pclose: %d\n", pclose(answer));
}

static void look(void)
{
    char here[32];
    failures += access(TELL, X_OK) != 0 || !getcwd(here, sizeof here) ||
                strcmp(here, "/berth/workspace") != 0;
}

static void on_alarm(int number)
{
    /* NOLINTNEXTLINE(bugprone-signal-handler) */
    look();
    signals += number == SIGALRM;
}

static void *look_once(void *result)
{
    look();
    return result;
}

static void *look_often(void *result)
{
    for (int i = 0; i < ROUNDS || !signals; i++) {
        look();
        free(realpath(TELL, NULL));
    }
    return result;
}

static void use_threads(void)
{
    pthread_t threads[THREADS];
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, (size_t)PTHREAD_STACK_MIN);
    failures += pthread_create(threads, &small, look_once, NULL) || pthread_join(*threads, NULL);

    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_alarm, .sa_flags = SA_RESTART}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 500}, {0, 500}}, NULL);
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, look_often, NULL);
    look_often(NULL);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    printf("%s threads\n", failures ? "FAILED" : "ok");
}

int main(void)
{
    setvbuf(stdout, NULL, _IONBF, 0);
    exec_each();
    spawn_each();
    use_shells();
    use_threads();
    return 0;
}
