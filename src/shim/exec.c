/* The exec and posix_spawn families, and the calls that start a shell. */
#include "shim/shim.h"

#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "shim/environment.h"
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

/* File actions cannot be read back, so the last change of directory is remembered. */
static __thread struct {
    const posix_spawn_file_actions_t *actions;
    char directory[PATH_MAX];
} last_chdir;

DECLARE_NEXT(posix_spawn_file_actions_addchdir_np);
EXPORT int posix_spawn_file_actions_addchdir_np(posix_spawn_file_actions_t *actions,
                                                const char *path)
{
    const char *real = *path == '/' ? IN(path) : path;
    last_chdir.actions = strlen(real) < PATH_MAX ? actions : NULL;
    if (last_chdir.actions)
        stpcpy(last_chdir.directory, real);
    return NEXT(posix_spawn_file_actions_addchdir_np)(actions, real);
}

DECLARE_NEXT(posix_spawn_file_actions_init);
EXPORT int posix_spawn_file_actions_init(posix_spawn_file_actions_t *actions)
{
    if (last_chdir.actions == actions)
        last_chdir.actions = NULL;
    return NEXT(posix_spawn_file_actions_init)(actions);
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

static void put_quoted(FILE *stream, const char *text)
{
    fputs(" '", stream);
    for (; *text; text++)
        fputs(*text == '\'' ? "'\\''" : (char[]){*text, 0}, stream);
    fputc('\'', stream);
}

static int put_additions(char *const *entries, size_t first_added, void *stream)
{
    for (entries += first_added; *entries; entries++)
        put_quoted(stream, *entries);
    return 0;
}

/* libc starts its shell without passing through any stand-in. That one lacks the library, and takes
 * the real directory for PWD; all it does is to start another. */
static char *wrap_command(const char *command)
{
    char *text = NULL;
    size_t size;
    FILE *stream = command && map_assignment() ? open_memstream(&text, &size) : NULL;
    if (!stream)
        return NULL;
    fputs("unset PWD; export", stream);
    environment_extend(environ, NULL, put_additions, stream);
    fputs("; exec /bin/sh -c", stream);
    put_quoted(stream, command);
    fputs(" sh", stream);
    fclose(stream);
    return text;
}

DECLARE_NEXT(system);
EXPORT int system(const char *command)
{
    char *wrapped = wrap_command(command);
    int status = NEXT(system)(wrapped ? wrapped : command);
    free(wrapped);
    return status;
}

DECLARE_NEXT(popen);
EXPORT FILE *popen(const char *command, const char *mode)
{
    char *wrapped = wrap_command(command);
    FILE *stream = NEXT(popen)(wrapped ? wrapped : command, mode);
    free(wrapped);
    return stream;
}
