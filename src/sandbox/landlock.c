#include "sandbox/landlock.h"

#include <sys/prctl.h>

#include "base/error.h"
#include "base/file.h"
#include "base/syscall.h"

/* The kernel's interface, which distributions' headers trail by years. */
enum {
    EXECUTE = 1 << 0,
    WRITE_FILE = 1 << 1,
    READ_FILE = 1 << 2,
    READ_DIR = 1 << 3,
    CHANGE_ENTRIES = (1 << 14) - (1 << 4), /* remove, make, and move between directories */
    TRUNCATE = 1 << 14,                    /* version 3 */
    RESOLVE_UNIX = 1 << 16,                /* only of sockets that were bound outside */
    FILE_RIGHTS = EXECUTE | WRITE_FILE | READ_FILE | TRUNCATE | RESOLVE_UNIX,
    SCOPE_ABSTRACT_SOCKETS = 1 << 0,
    SCOPE_SIGNALS = 1 << 1,
    ASK_VERSION = 1,
    PATH_BENEATH = 1,
};

typedef struct {
    int fd;
    guint64 handled;
} Ruleset;

int landlock_version(void)
{
    long version = syscall(SYS_landlock_create_ruleset, NULL, 0, ASK_VERSION);
    return (int)MAX(version, 0);
}

static gboolean allow(const Ruleset *ruleset, int fd, guint64 rights)
{
    struct stat st;
    if (fstat(fd, &st) < 0)
        return FALSE;
    struct __attribute__((packed)) {
        guint64 rights;
        gint32 fd;
    } rule = {rights & ruleset->handled & (S_ISDIR(st.st_mode) ? G_MAXUINT64 : FILE_RIGHTS), fd};
    return syscall(SYS_landlock_add_rule, ruleset->fd, PATH_BENEATH, &rule, 0) == 0;
}

static gboolean allow_rule(const Ruleset *ruleset, const Rule *rule)
{
    if (rule->kind == RULE_MASK || rule->kind == RULE_LINK)
        return TRUE;
    guint64 rights = READ_DIR | (rule->access == ACCESS_DENY ? 0 : EXECUTE | READ_FILE);
    if (rule->access == ACCESS_READ_WRITE)
        rights |= WRITE_FILE | TRUNCATE | CHANGE_ENTRIES |
                  (rule->kind == RULE_HOST || rule->kind == RULE_SOCKET ? RESOLVE_UNIX : 0);
    auto_fd int fd = file_open_at(AT_FDCWD, rule->path, O_PATH, 0);
    return fd >= 0 ? allow(ruleset, fd, rights) : errno == ENOENT || errno == EACCES;
}

/* Opening /dev/stdout opens the file again, which must give no more access than the descriptor has.
 * Pipes and sockets take no rule and need none. */
static void allow_streams(const Ruleset *ruleset)
{
    for (int fd = 0; fd <= STDERR_FILENO; fd++) {
        int flags = fcntl(fd, F_GETFL), mode = flags & O_ACCMODE;
        if (flags >= 0 && !(flags & O_PATH))
            allow(ruleset, fd,
                  (mode != O_WRONLY ? READ_FILE : 0) |
                      (mode != O_RDONLY ? WRITE_FILE | TRUNCATE : 0));
    }
}

gboolean landlock_restrict(const GPtrArray *rules, gboolean own_root, GError **error)
{
    int version = landlock_version();
    if (version < LANDLOCK_FILES)
        return TRUE;
    guint64 handled = EXECUTE | WRITE_FILE | READ_FILE | READ_DIR | CHANGE_ENTRIES |
                      (version >= LANDLOCK_TRUNCATE ? TRUNCATE : 0) |
                      (version >= LANDLOCK_NAMED_SOCKETS ? RESOLVE_UNIX : 0);
    guint64 files_network_scopes[] = {
        handled, 0,
        version >= LANDLOCK_ABSTRACT_SOCKETS ? SCOPE_ABSTRACT_SOCKETS | SCOPE_SIGNALS : 0};
    auto_fd int fd = (int)syscall(SYS_landlock_create_ruleset, files_network_scopes,
                                  sizeof files_network_scopes, 0);
    auto_fd int root = open("/", O_PATH | O_CLOEXEC);
    Ruleset ruleset = {fd, handled};
    if (fd < 0 || (own_root && !allow(&ruleset, root, READ_DIR)) ||
        prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
        return error_errno(error, "cannot set up Landlock");
    for (guint i = 0; i < rules->len; i++)
        if (!allow_rule(&ruleset, rules->pdata[i]))
            return error_errno(error, "cannot give '%s' to Landlock",
                               ((Rule *)rules->pdata[i])->path);
    allow_streams(&ruleset);
    return syscall(SYS_landlock_restrict_self, fd, 0) == 0 ||
           error_errno(error, "cannot turn on Landlock");
}
