/* The exec and posix_spawn families. */
#include "shim/shim.h"

#include <spawn.h>
#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

#include "shim/program.h"
#include "shim/text.h"

DECLARE_NEXT(execve);
DECLARE_NEXT(execveat);
DECLARE_NEXT(posix_spawn);

static int exec_real(const char *real, char *const *argv, char *const *environment,
                     __attribute__((unused)) void *data)
{
    NEXT(execve)(real, argv, environment);
    return errno;
}

static const Starter EXEC = {exec_real, NULL, NULL};

static int fail(int failure)
{
    errno = failure;
    return -1;
}

EXPORT int execve(const char *path, char *const argv[], char *const environment[])
{
    return fail(program_start(&EXEC, path, argv, environment));
}

EXPORT int execv(const char *path, char *const argv[])
{
    return fail(program_start(&EXEC, path, argv, environ));
}

EXPORT int execvpe(const char *name, char *const argv[], char *const environment[])
{
    return fail(program_search(&EXEC, name, argv, environment));
}

EXPORT int execvp(const char *name, char *const argv[])
{
    return fail(program_search(&EXEC, name, argv, environ));
}

EXPORT int execveat(int dir, const char *path, char *const argv[], char *const environment[],
                    int flags)
{
    char link[sizeof "/proc/self/fd/" + TEXT_MAX_DIGITS], whole[PATH_MAX];
    size_t size = (size_t)(text_put_number(stpcpy(link, "/proc/self/fd/"), (unsigned)dir) - link);
    if (*path == '/' || dir == AT_FDCWD)
        return execve(path, argv, environment);
    if (!*path && !(flags & AT_EMPTY_PATH))
        return NEXT(execveat)(dir, path, argv, environment, flags);
    return !*path                                             ? execve(link, argv, environment)
           : text_join(whole, sizeof whole, link, size, path) ? execve(whole, argv, environment)
                                                              : fail(ENAMETOOLONG);
}

EXPORT int fexecve(int fd, char *const argv[], char *const environment[])
{
    return execveat(fd, "", argv, environment, AT_EMPTY_PATH);
}

typedef int (*Find)(const Starter *, const char *, char *const *, char *const *);

static int exec_list(Find find, const char *path, const char *first, va_list args,
                     bool has_environment)
{
    size_t count = 1;
    va_list again;
    va_copy(again, args);
    for (const char *arg = first; arg; arg = va_arg(again, const char *))
        count++;
    va_end(again);
    char **argv = alloca(count * sizeof *argv);
    argv[0] = (char *)first;
    for (size_t i = 1; i < count; i++)
        argv[i] = va_arg(args, char *);
    return fail(find(&EXEC, path, argv, has_environment ? va_arg(args, char **) : environ));
}

#define WRAP_LIST(name, find, has_environment)                                                     \
    EXPORT int name(const char *path, const char *first, ...)                                      \
    {                                                                                              \
        va_list args;                                                                              \
        va_start(args, first);                                                                     \
        int result = exec_list(find, path, first, args, has_environment);                          \
        va_end(args);                                                                              \
        return result;                                                                             \
    }                                                                                              \
    DECLARE_NEXT_END

WRAP_LIST(execl, program_start, false);
WRAP_LIST(execle, program_start, true);
WRAP_LIST(execlp, program_search, false);

/* File actions cannot be read back, so the last change of directory is remembered. It is not kept
 * in an array, which would take space from the stack of every thread. */
static __thread struct {
    const posix_spawn_file_actions_t *actions;
    char *directory;
} last_chdir;

static void remember_chdir(const posix_spawn_file_actions_t *actions, const char *real)
{
    free(last_chdir.directory);
    last_chdir.directory = real ? strdup(real) : NULL;
    last_chdir.actions = actions;
}

DECLARE_NEXT(posix_spawn_file_actions_addchdir_np);
EXPORT int posix_spawn_file_actions_addchdir_np(posix_spawn_file_actions_t *actions,
                                                const char *path)
{
    /* After another change, a relative path no longer starts here. */
    const char *real = *path == '/' || last_chdir.actions != actions ? IN(path) : path;
    remember_chdir(actions, real);
    return NEXT(posix_spawn_file_actions_addchdir_np)(actions, real);
}

DECLARE_NEXT(posix_spawn_file_actions_init);
EXPORT int posix_spawn_file_actions_init(posix_spawn_file_actions_t *actions)
{
    if (last_chdir.actions == actions)
        remember_chdir(NULL, NULL);
    return NEXT(posix_spawn_file_actions_init)(actions);
}

DECLARE_NEXT(posix_spawn_file_actions_destroy);
EXPORT int posix_spawn_file_actions_destroy(posix_spawn_file_actions_t *actions)
{
    if (last_chdir.actions == actions)
        remember_chdir(NULL, NULL);
    return NEXT(posix_spawn_file_actions_destroy)(actions);
}

WRAP(int, posix_spawn_file_actions_addopen,
     (posix_spawn_file_actions_t * actions, int fd, const char *path, int flags, mode_t mode),
     (actions, fd, *path == '/' ? IN(path) : path, flags, mode));

typedef struct {
    pid_t *pid;
    const posix_spawn_file_actions_t *actions;
    const posix_spawnattr_t *attributes;
} Spawn;

static int spawn_real(const char *real, char *const *argv, char *const *environment, void *data)
{
    const Spawn *spawn = data;
    return NEXT(posix_spawn)(spawn->pid, real, spawn->actions, spawn->attributes, argv,
                             environment);
}

static int spawn_with(Find find, Spawn *spawn, const char *path, char *const *argv,
                      char *const *environment)
{
    bool moves = spawn->actions && spawn->actions == last_chdir.actions;
    return find(&(Starter){spawn_real, spawn, moves ? last_chdir.directory : NULL}, path, argv,
                environment);
}

EXPORT int posix_spawn(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,
                       const posix_spawnattr_t *attributes, char *const argv[],
                       char *const environment[])
{
    return spawn_with(program_start, &(Spawn){pid, actions, attributes}, path, argv, environment);
}

EXPORT int posix_spawnp(pid_t *pid, const char *name, const posix_spawn_file_actions_t *actions,
                        const posix_spawnattr_t *attributes, char *const argv[],
                        char *const environment[])
{
    return spawn_with(program_search, &(Spawn){pid, actions, attributes}, name, argv, environment);
}
