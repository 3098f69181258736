#include "run/nested.h"

#include <ifaddrs.h>
#include <net/if.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>

#include "base/error.h"
#include "base/file.h"
#include "run/run.h"
#include "sandbox/exec.h"
#include "sandbox/net/doors.h"

/* access() knows nothing of Landlock, so these open the path. */
static gboolean can_open(const char *path, int flags)
{
    auto_fd int fd = open(path, flags | O_NONBLOCK | O_NOCTTY | O_CLOEXEC, 0600);
    return fd >= 0;
}

static gboolean can_write(const char *path)
{
    if (!g_file_test(path, G_FILE_TEST_IS_DIR))
        return can_open(path, O_WRONLY);
    return can_open(path, O_WRONLY | O_TMPFILE) || errno == EOPNOTSUPP;
}

static gboolean can_write_git(void)
{
    g_autofree char *here = g_get_current_dir();
    g_autoptr(Checkout) checkout = checkout_find(here, NULL);
    return checkout && checkout->git_dir && can_write(checkout->git_dir);
}

static gboolean has_network(void)
{
    auto_fd int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    struct ifaddrs *all;
    if (fd < 0 || getifaddrs(&all) < 0)
        return FALSE;
    gboolean found = FALSE;
    for (const struct ifaddrs *one = all; one; one = one->ifa_next)
        found |= (one->ifa_flags & (IFF_UP | IFF_LOOPBACK)) == IFF_UP &&
                 !g_str_equal(one->ifa_name, DOORS_INTERFACE);
    freeifaddrs(all);
    return found;
}

/* A variable that the outer run has withheld cannot be told from one that was never set. */
static gboolean honour_variable(const char *text)
{
    g_auto(GStrv) pair = g_strsplit(text, "=", 2);
    if (pair[1])
        return g_setenv(pair[0], pair[1], TRUE);
    g_auto(GStrv) names = g_listenv();
    for (char **name = names; *name; name++)
        if (g_pattern_match_simple(text, *name))
            return TRUE;
    return FALSE;
}

static gboolean honour(const Setting *flag)
{
    g_autofree char *path = setting_path(&(Setting){.value = flag->value, .base = (char *)"."});
    switch (flag->key) {
    case KEY_QUIET:
        return TRUE;
    case KEY_ENV:
        return honour_variable(flag->value);
    case KEY_NET:
        return has_network();
    case KEY_GIT_WRITE:
        return can_write_git();
    case KEY_INPUT:
        return can_open(path, O_RDONLY);
    case KEY_READ_ONLY:
        return can_open(path, O_RDONLY) && !can_write(path);
    case KEY_READ_WRITE:
        return can_write(path);
    default:
        return FALSE;
    }
}

int nested_execute(const Settings *flags, char *const *argv, GError **error)
{
    for (guint i = 0; i < flags->len; i++) {
        const Setting *flag = flags->pdata[i];
        if (honour(flag))
            continue;
        error_set(error,
                  "cannot honour --%s within a run; give it to the outer 'berth run' instead",
                  key_info(flag->key)->flag);
        return EXIT_BERTH_FAILED;
    }
    const char *shell = g_getenv("SHELL");
    char *const interactive[] = {(char *)(shell && *shell ? shell : EXEC_SHELL), NULL};
    argv = argv ? argv : interactive;
    sigset_t broken_pipe;
    sigemptyset(&broken_pipe);
    sigaddset(&broken_pipe, SIGPIPE);
    sigprocmask(SIG_UNBLOCK, &broken_pipe, NULL);
    Attempt attempt = {0};
    int cause = exec_search(argv, &attempt);
    error_set(error, "cannot run '%s': %s", argv[0],
              cause == ENOENT && !strchr(argv[0], '/') ? "command not found" : g_strerror(cause));
    return cause == ENOENT || cause == ENOTDIR ? 127 : 126;
}
