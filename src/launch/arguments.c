#include "launch/arguments.h"

#include <linux/magic.h>
#include <string.h>
#include <sys/vfs.h>

#include "base/error.h"
#include "base/file.h"
#include "base/mention.h"
#include "launch/task.h"
#include "policy/environment.h"
#include "policy/real_path.h"
#include "policy/rules.h"

static GStrv find_shell(const Context *context)
{
    Policy *policy = context->policy;
    const char *shell = g_getenv("SHELL");
    gboolean is_hidden = shell && g_path_is_absolute(shell) && !task_shows(policy, shell);
    if (is_hidden)
        observer_tell(context->observer, NOTICE_WARNING,
                      "your shell '%s' is not visible inside; grant it with --ro", shell);
    if (!shell || !*shell || is_hidden)
        shell = "/bin/sh";
    environment_set(policy, "SHELL", shell, ORIGIN_DEFAULT);
    return g_strdupv((char *[]){(char *)shell, NULL});
}

GStrv arguments_for_run(const Context *context, char *const *typed)
{
    if (!typed)
        return find_shell(context);
    GStrv argv = g_strdupv((char **)typed);
    real_path_replace(context->policy, argv);
    return argv;
}

/* berth's own descriptors are all close-on-exec. A FIFO is a file of the host, and no pipe. */
static gboolean is_callers_pipe(int fd)
{
    struct statfs filesystem;
    return fcntl(fd, F_GETFD) == 0 && fstatfs(fd, &filesystem) == 0 &&
           filesystem.f_type == PIPEFS_MAGIC;
}

static void add_pipes(GArray *pipes, const char *word, const char *dir)
{
    for (const char *at = word; (at = mention_find(word, at, dir)); at++) {
        const char *digits = at + strlen(dir);
        guint64 number = g_ascii_isdigit(*digits) ? g_ascii_strtoull(digits, NULL, 10) : 0;
        int fd = (int)MIN(number, G_MAXINT);
        if (fd > STDERR_FILENO && is_callers_pipe(fd))
            g_array_append_val(pipes, fd);
    }
}

GArray *arguments_find_pipes(char *const *argv)
{
    GArray *pipes = g_array_new(FALSE, FALSE, sizeof(int));
    for (; *argv; argv++) {
        add_pipes(pipes, *argv, "/dev/fd/");
        add_pipes(pipes, *argv, "/proc/self/fd/");
    }
    return pipes;
}

gboolean arguments_feed_command(const GArray *pipes)
{
    for (guint i = 0; i < pipes->len; i++)
        if ((fcntl(g_array_index(pipes, int, i), F_GETFL) & O_ACCMODE) != O_WRONLY)
            return TRUE;
    return FALSE;
}

gboolean arguments_refuse_pipes(char *const *argv, GError **error)
{
    g_autoptr(GArray) pipes = arguments_find_pipes(argv);
    return pipes->len == 0 ||
           error_set(error, "only a run can pass on the pipe '/dev/fd/%d'; use a file and --ro",
                     g_array_index(pipes, int, 0));
}
