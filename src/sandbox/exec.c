#include "sandbox/exec.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#define DEFAULT_PATH "/bin:/usr/bin"

static int call(const char *path, char *const *argv)
{
    execv(path, argv);
    return errno;
}

static int try_path(char *const *argv, Attempt *attempt)
{
    int cause = call(attempt->path, argv);
    attempt->by_shell = cause == ENOEXEC;
    if (!attempt->by_shell)
        return cause;
    gsize count = g_strv_length((char **)argv);
    char **longer = g_newa(char *, count + 2);
    longer[0] = (char *)EXEC_SHELL;
    longer[1] = attempt->path;
    for (gsize i = 1; i <= count; i++)
        longer[i + 1] = argv[i];
    cause = call(EXEC_SHELL, longer);
    attempt->by_shell = FALSE;
    return cause;
}

/* An empty directory is the current one. */
static int try_in(const char *dir, int length, char *const *argv, Attempt *attempt)
{
    int size = g_snprintf(attempt->path, sizeof attempt->path, "%.*s%s%s", length, dir,
                          length ? "/" : "", argv[0]);
    return size < (int)sizeof attempt->path ? try_path(argv, attempt) : ENAMETOOLONG;
}

static gboolean is_absent(int cause)
{
    return cause == ENOENT || cause == ENOTDIR || cause == ESTALE || cause == ENODEV ||
           cause == ETIMEDOUT;
}

int exec_search(char *const *argv, Attempt *attempt)
{
    if (!*argv[0] || strchr(argv[0], '/'))
        return try_in("", 0, argv, attempt);
    const char *dir = g_getenv("PATH");
    gboolean was_denied = FALSE;
    for (dir = dir ? dir : DEFAULT_PATH;; dir++) {
        int length = (int)strcspn(dir, ":");
        int cause = length < PATH_MAX ? try_in(dir, length, argv, attempt) : ENOENT;
        was_denied |= cause == EACCES;
        if (cause != EACCES && !is_absent(cause))
            return cause;
        dir += length;
        if (!*dir)
            return was_denied ? EACCES : cause;
    }
}
