#include "shim/shim.h"

#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "shim/contract.h"
#include "shim/environment.h"
#include "shim/libraries.h"
#include "shim/program.h"
#include "shim/text.h"

enum {
    MAX_LINE = 256,  /* what the kernel reads of a "#!" line */
    MAX_SCRIPTS = 4, /* how many interpreters the kernel follows */
};

typedef struct {
    const Starter *starter;
    const char *real;
    char *const *argv;
} Call;

static int start_call(char *const *environment, void *data)
{
    const Call *call = data;
    return call->starter->start(call->real, call->argv, environment, call->starter->data);
}

static void note_bypass(const char *path)
{
    int fd = (int)shim_syscall(SYS_openat, AT_FDCWD, (long)map_notes(),
                               O_WRONLY | O_APPEND | O_CLOEXEC, 0);
    struct iovec parts[] = {
        {&(char){SHIM_NOTE_BYPASS}, 1}, {(char *)path, strcspn(path, "\n")}, {(char *)"\n", 1}};
    shim_syscall(SYS_writev, fd, (long)parts, 3, 0);
    shim_syscall(SYS_close, fd, 0, 0, 0);
}

static bool is_loader(const char *path)
{
    return text_after(basename(path), "ld-linux");
}

/* ldd tries the loader of each architecture, and Python's ctypes lists libraries with ldconfig. */
static bool is_harmless(const char *path, char *const *argv)
{
    const char *first = argv && argv[0] && argv[1] ? argv[1] : "";
    return (is_loader(path) &&
            (!*first || strcmp(first, "--verify") == 0 || strcmp(first, "--version") == 0)) ||
           (strcmp(basename(path), "ldconfig") == 0 && strcmp(first, "-p") == 0);
}

/* Run by hand, the loader opens the program before any library. `all` has room for `argv`. */
static char *const *map_loader_arguments(char *const *argv, char **all, char *buffer)
{
    bool found = false;
    for (size_t i = 0; (all[i] = argv[i]); i++)
        if (i > 0 && !found && (found = *argv[i] != '-'))
            all[i] = (char *)map_in(AT_FDCWD, argv[i], buffer);
    return all;
}

static size_t count_arguments(char *const *argv)
{
    size_t count = 0;
    while (argv && argv[count])
        count++;
    return count;
}

/* Splits "#!INTERPRETER ARGUMENT" into `line`. Returns the interpreter, or NULL. */
static char *read_script_line(const Image *image, char *line, char **argument)
{
    size_t size = image->size < MAX_LINE ? image->size : MAX_LINE - 1;
    if (!image->data || size < 2 || memcmp(image->data, "#!", 2) != 0)
        return NULL;
    *(char *)mempcpy(line, image->data, size) = 0;
    char *end = strchrnul(line, '\n');
    while (end[-1] == ' ' || end[-1] == '\t')
        end--;
    *end = 0;
    char *interpreter = line + 2 + strspn(line + 2, " \t");
    end = interpreter + strcspn(interpreter, " \t");
    *argument = *end ? end + strspn(end, " \t") : NULL;
    *end = 0;
    return *interpreter ? interpreter : NULL;
}

static int start_at_depth(const Starter *starter, const char *path, char *const *argv,
                          char *const *environment, int depth);

/* The kernel would hand the interpreter the script's real path, and could not find an interpreter
 * by its path inside. */
static int start_script(const Starter *starter, char *interpreter, char *argument, const char *path,
                        char *const *argv, char *const *environment, int depth)
{
    size_t count = count_arguments(argv);
    char **all = alloca((count + 4) * sizeof *all), **next = all;
    *next++ = interpreter;
    if (argument)
        *next++ = argument;
    *next++ = (char *)path;
    for (size_t i = 1; i < count; i++)
        *next++ = argv[i];
    *next = NULL;
    return depth > MAX_SCRIPTS ? ELOOP
                               : start_at_depth(starter, interpreter, all, environment, depth + 1);
}

/* Where this process finds what the child will know as `real`. */
static const char *find_from_here(const Starter *starter, const char *real, char *buffer)
{
    return text_join(buffer, PATH_MAX, starter->directory, strlen(starter->directory), real)
               ? buffer
               : real;
}

static bool is_executable(const char *real)
{
    return shim_syscall(SYS_faccessat, AT_FDCWD, (long)real, X_OK, 0) == 0;
}

/* Whether the kernel can start this interpreter without help. */
static bool is_plain(const char *real, const char *own)
{
    char line[MAX_LINE], *argument;
    Image image = image_open(real);
    bool plain = !image.data || (!read_script_line(&image, line, &argument) &&
                                 !image_bypasses(&image) && !libraries_concern(&image, real, own));
    image_close(&image);
    return plain;
}

static int start_at_depth(const Starter *starter, const char *path, char *const *argv,
                          char *const *environment, int depth)
{
    bool elsewhere = starter->directory && *path != '/';
    const char *real = elsewhere ? path : IN(path);
    const char *here = elsewhere ? find_from_here(starter, real, alloca(PATH_MAX)) : real;
    Image image = map_assignment() && is_executable(here) ? image_open(here) : (Image){0};

    char line[MAX_LINE], *argument = NULL;
    char *interpreter = read_script_line(&image, line, &argument);
    const char *own = environment_find(environment, "LD_LIBRARY_PATH");
    Libraries *libraries = image.data && !interpreter && libraries_concern(&image, here, own)
                               ? alloca(sizeof *libraries)
                               : NULL;
    if (libraries)
        libraries_find(&image, here, own, libraries);
    if (image.data && image_bypasses(&image) && !is_harmless(path, argv))
        note_bypass(path);
    if (image.data && argv && is_loader(path))
        argv = map_loader_arguments(argv, alloca((count_arguments(argv) + 1) * sizeof *argv),
                                    alloca(PATH_MAX));
    image_close(&image); /* after vfork(), the mapped file would stay in the parent */

    /* Left to the kernel, a script also gives the process its name. */
    if (interpreter && real == path && IN(interpreter) == interpreter && is_plain(interpreter, own))
        interpreter = NULL;
    return interpreter
               ? start_script(starter, interpreter, argument, path, argv, environment, depth)
               : environment_extend(environment, libraries, start_call,
                                    &(Call){starter, real, argv});
}

int program_start(const Starter *starter, const char *path, char *const *argv,
                  char *const *environment)
{
    return path ? start_at_depth(starter, path, argv, environment, 0) : EFAULT;
}

static int start_or_interpret(const Starter *starter, const char *path, char *const *argv,
                              char *const *environment)
{
    int failure = program_start(starter, path, argv, environment);
    /* posix_spawnp(), which alone has data, does not fall back on the shell. */
    return failure == ENOEXEC && !starter->data
               ? start_script(starter, (char *)"/bin/sh", NULL, path, argv, environment, 0)
               : failure;
}

int program_search(const Starter *starter, const char *name, char *const *argv,
                   char *const *environment)
{
    if (!*name || strchr(name, '/'))
        return start_or_interpret(starter, name, argv, environment);
    const char *list = environment_find(environ, "PATH");
    int result = ENOENT;
    for (list = list ? list : "/bin:/usr/bin";; list++) {
        char path[PATH_MAX], buffer[PATH_MAX];
        size_t size = strcspn(list, ":");
        int failure = ENOENT;
        /* A spawn has side effects, such as opening files, so it is not attempted for a path that
         * cannot work. */
        if (text_join(path, sizeof path, size ? list : ".", size ? size : 1, name))
            failure = is_executable(starter->directory && *path != '/'
                                        ? find_from_here(starter, path, buffer)
                                        : map_in(AT_FDCWD, path, buffer))
                          ? start_or_interpret(starter, path, argv, environment)
                          : errno;
        if (failure != ENOENT && failure != ENOTDIR && failure != EACCES)
            return failure;
        result = failure == EACCES ? EACCES : result;
        if (!*(list += size))
            return result;
    }
}
