#include "gitwrite/reflog.h"

#include <string.h>

#include "base/file.h"

static const char *find_home(const Host *host, const char *name)
{
    return g_str_equal(name, "HEAD") ? host->checkout->git_dir : host->checkout->common_dir;
}

gsize reflog_measure(const Host *host, const char *name)
{
    g_autofree char *path = g_build_filename(find_home(host, name), "logs", name, NULL);
    struct stat st;
    return stat(path, &st) == 0 ? (gsize)st.st_size : 0;
}

static gboolean has_only_own_entries(const Host *host, const char *path, gsize size,
                                     const char *message)
{
    g_autoptr(GBytes) content = git_state_read_file(AT_FDCWD, path);
    if (!content || g_bytes_get_size(content) < size)
        return FALSE;
    const char *text = g_bytes_get_data(content, NULL);
    g_autoptr(GPtrArray) added = refs_parse_log(text + size, host->id_length);
    for (guint i = 0; i < added->len; i++)
        if (!g_str_equal(((LogEntry *)added->pdata[i])->message, message))
            return FALSE;
    return size == 0 || text[size - 1] == '\n';
}

void reflog_replay(const Host *host, const GitState *end, const char *name, gsize size,
                   const char *message)
{
    g_autoptr(GPtrArray) log = git_state_read_log(end, name);
    g_autofree char *path = g_build_filename(find_home(host, name), "logs", name, NULL);
    g_autofree char *lock = g_strconcat(find_home(host, name), "/", name, ".lock", NULL);
    auto_fd int held = log->len ? open(lock, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666) : -1;
    if (held < 0)
        return;
    g_autofree char *now =
        host_ask(host, (GitCall){.args = GIT_ARGS("rev-parse", "-q", "--verify", name)}, 1, NULL);
    g_autofree char *text = refs_format_log(log);
    auto_fd int fd = file_open_at(AT_FDCWD, path, O_WRONLY | O_APPEND, 0);
    if (fd >= 0 && g_strcmp0(now, ((LogEntry *)log->pdata[log->len - 1])->after) == 0 &&
        has_only_own_entries(host, path, size, message) && ftruncate(fd, (off_t)size) == 0)
        fd_write_all(fd, text, strlen(text));
    unlink(lock);
}
