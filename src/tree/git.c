#include "tree/git.h"

#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "base/error.h"
#include "base/file.h"

struct Git {
    GPid pid;
    int output;
    int messages;
    char *dir;
};

static GStrv git_environment(void)
{
    static const char *const unset[] = {
        "GIT_DIR",
        "GIT_WORK_TREE",
        "GIT_INDEX_FILE",
        "GIT_COMMON_DIR",
        "GIT_OBJECT_DIRECTORY",
        "GIT_ALTERNATE_OBJECT_DIRECTORIES",
        "GIT_NAMESPACE",
        "GIT_LITERAL_PATHSPECS",
        "GIT_GLOB_PATHSPECS",
        "GIT_SHALLOW_FILE",
        "GIT_ICASE_PATHSPECS",
        "GIT_NOGLOB_PATHSPECS",
        "GIT_QUARANTINE_PATH",
    };
    static const char *const set[][2] = {
        {"GIT_OPTIONAL_LOCKS", "0"},       {"GIT_NO_LAZY_FETCH", "1"},
        {"GIT_ALLOW_PROTOCOL", ""},        {"GIT_NO_REPLACE_OBJECTS", "1"},
        {"GIT_GRAFT_FILE", "/dev/null/-"}, {"GIT_FLUSH", "0"},
        {"GIT_REF_PARANOIA", "0"},
    };
    GStrv environment = g_get_environ();
    for (gsize i = 0; i < G_N_ELEMENTS(unset); i++)
        environment = g_environ_unsetenv(environment, unset[i]);
    for (gsize i = 0; i < G_N_ELEMENTS(set); i++)
        environment = g_environ_setenv(environment, set[i][0], set[i][1], TRUE);
    return environment;
}

/* Returns a descriptor for git to write to, which the caller closes. */
static int make_output(const Git *git, const GitCall *call)
{
    int ends[2];
    if (!call->stream)
        return fcntl(git->output, F_DUPFD_CLOEXEC, 0);
    if (pipe2(ends, O_CLOEXEC) < 0)
        return -1;
    fcntl(ends[0], F_SETPIPE_SZ, 1 << 20);
    *call->stream = fdopen(ends[0], "r");
    return ends[1];
}

Git *git_call(const GitCall *call, GError **error)
{
    g_autoptr(Git) git = g_new0(Git, 1);
    const GString *input = call->input;
    git->dir = g_strdup(call->dir);
    git->output = memfd_create("git", MFD_CLOEXEC);
    git->messages = memfd_create("git", MFD_CLOEXEC);
    auto_fd int in = call->input_fd ? fcntl(*call->input_fd, F_DUPFD_CLOEXEC, 0)
                                    : memfd_create("git", MFD_CLOEXEC);
    auto_fd int out = make_output(git, call);
    if (git->output < 0 || git->messages < 0 || in < 0 || out < 0 ||
        (input && (!fd_write_all(in, input->str, input->len) || lseek(in, 0, SEEK_SET) < 0))) {
        error_errno(error, "cannot run git");
        return NULL;
    }

    /* Before git 2.42, the config could turn replace refs back on against the environment. */
    const char *const *start = GIT_ARGS("git", "-C", call->dir, "-c", "core.fsmonitor=", "-c",
                                        "core.useReplaceRefs=false");
    g_autoptr(GPtrArray) argv = g_ptr_array_new();
    for (const char *const *arg = start; *arg; arg++)
        g_ptr_array_add(argv, (char *)*arg);
    for (const char *const *arg = call->args; *arg; arg++)
        g_ptr_array_add(argv, (char *)*arg);
    g_ptr_array_add(argv, NULL);

    /* With these flags GLib uses posix_spawn(), which does not copy the page tables. */
    GSpawnFlags flags =
        G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_LEAVE_DESCRIPTORS_OPEN;
    g_auto(GStrv) environment = git_environment();
    if (call->index)
        environment = g_environ_setenv(environment, "GIT_INDEX_FILE", call->index, TRUE);
    if (call->alternates && *call->alternates)
        environment = g_environ_setenv(environment, "GIT_ALTERNATE_OBJECT_DIRECTORIES",
                                       call->alternates, TRUE);
    if (!g_spawn_async_with_fds(NULL, (char **)argv->pdata, environment, flags, NULL, NULL,
                                &git->pid, in, out, git->messages, error)) {
        error_prefix(error, "berth needs git on PATH");
        return NULL;
    }
    return g_steal_pointer(&git);
}

void git_list_directory(GString *list, const char *dir)
{
    g_autofree char *quoted = g_strescape(dir, NULL);
    g_string_append_printf(list, "%s\"%s\"", list->len ? ":" : "", quoted);
}

Git *git_start(const char *dir, const char *const *args, const GString *input, GError **error)
{
    return git_call(&(GitCall){dir, args, .input = input}, error);
}

static GBytes *read_back(int fd)
{
    GBytes *content = fd_read_bytes(fd, lseek(fd, 0, SEEK_CUR));
    if (!content)
        g_error("cannot hold git's output: %s", g_strerror(errno));
    return content;
}

GBytes *git_wait(Git *git, int max_status, GError **error)
{
    int status = -1;
    TEMP_FAILURE_RETRY(waitpid(git->pid, &status, 0));
    git->pid = 0;
    if (WIFEXITED(status) && WEXITSTATUS(status) <= max_status)
        return read_back(git->output);

    g_autofree char *messages = g_bytes_unref_to_data(read_back(git->messages), &(gsize){0});
    error_set(error, "git failed in '%s': %s", git->dir,
              g_strdelimit(g_strstrip(messages), "\n\t", ' '));
    return NULL;
}

void git_free(Git *git)
{
    if (git->pid > 0) {
        kill(git->pid, SIGKILL);
        waitpid(git->pid, NULL, 0);
    }
    fd_close(&git->output);
    fd_close(&git->messages);
    g_free(git->dir);
    g_free(git);
}

GBytes *git_run(const char *dir, const char *const *args, int max_status, GError **error)
{
    g_autoptr(Git) git = git_start(dir, args, NULL, error);
    return git ? git_wait(git, max_status, error) : NULL;
}

char *git_run_line(const char *dir, const char *const *args, int max_status, GError **error)
{
    g_autoptr(GBytes) output = git_run(dir, args, max_status, error);
    return output ? g_strchomp(g_strdup(g_bytes_get_data(output, NULL))) : NULL;
}

gboolean git_read_fields(Git *git, FILE *stream, gsize max_bytes, GitTake take, gpointer data,
                         GError **error)
{
    g_autofree char *field = NULL;
    gsize room = 0, total = 0;
    gboolean done = git != NULL;
    for (gssize size; done && (size = getdelim(&field, &room, 0, stream)) > 0;) {
        if ((total += (gsize)size) > max_bytes)
            done = error_set(error, "git lists more than %zu MiB of names", max_bytes >> 20);
        else if (field[size - 1] == 0)
            done = take(field, data, error);
    }
    if (stream)
        fclose(stream);
    g_autoptr(GBytes) rest = done ? git_wait(git, 0, error) : NULL;
    return rest != NULL;
}

const char *git_next_field(GBytes *output, const char *field)
{
    gsize size;
    const char *data = g_bytes_get_data(output, &size);
    const char *next = field ? field + strlen(field) + 1 : data;
    return size > 0 && next < data + size ? next : NULL;
}
