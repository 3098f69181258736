#include "launch/host_path.h"

#include <linux/magic.h>
#include <string.h>
#include <sys/vfs.h>

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/presets.h"
#include "policy/resolve.h"

enum {
    ZFS_MAGIC = 0x2fc12fc1
};

typedef struct {
    gsize length;        /* the length of the part of the path that exists */
    mode_t type;         /* the file type of that part */
    gboolean is_missing; /* the rest is known not to exist */
} Found;

static gboolean is_local(const Policy *policy, int dir)
{
    static const guint32 types[] = {EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC,       BTRFS_SUPER_MAGIC,
                                    F2FS_SUPER_MAGIC, OVERLAYFS_SUPER_MAGIC, TMPFS_MAGIC,
                                    ZFS_MAGIC};
    struct statfs fs;
    if (fstatfs(dir, &fs) < 0)
        return FALSE;
    for (gsize i = 0; i < G_N_ELEMENTS(types); i++)
        if ((guint32)fs.f_type == types[i])
            return TRUE;
    struct stat st, checkout;
    return fstat(dir, &st) == 0 && stat(policy->checkout, &checkout) == 0 &&
           st.st_dev == checkout.st_dev;
}

/* O_PATH opens nothing, and without O_DIRECTORY it mounts nothing either. */
static Found look_up(const Policy *policy, const char *path)
{
    Found found = {.type = S_IFDIR};
    auto_fd int dir = open("/", O_PATH | O_CLOEXEC);
    g_auto(GStrv) parts = g_strsplit(path + 1, "/", -1);
    for (char **part = parts; *part && S_ISDIR(found.type); part++) {
        g_autofree char *next = g_strndup(path, found.length + 1 + strlen(*part));
        if (!path_below(policy->checkout, next) && !is_local(policy, dir))
            break;
        auto_fd int fd = openat(dir, *part, O_PATH | O_NOFOLLOW | O_CLOEXEC);
        struct stat st;
        if (fd < 0 || fstat(fd, &st) < 0) {
            found.is_missing = errno == ENOENT;
            break;
        }
        found = (Found){.length = strlen(next), .type = st.st_mode & S_IFMT};
        fd_close(&dir);
        dir = g_steal_fd(&fd);
    }
    return found;
}

static gboolean is_masked(const GPtrArray *rules, const char *path)
{
    for (guint i = 0; i < rules->len; i++) {
        const Rule *rule = rules->pdata[i];
        if (rule->kind == RULE_MASK &&
            (path_below(path, rule->source) || path_matches(rule->source, path)))
            return TRUE;
    }
    return FALSE;
}

mode_t host_path_type(const Policy *policy, const char *path)
{
    if (is_masked(policy->rules, path) || is_masked(policy->idle, path))
        return 0;
    Found found = look_up(policy, path);
    return found.length == strlen(path) ? found.type : 0;
}

static gboolean is_protected(const Policy *policy, const char *path, gboolean may_be_hidden)
{
    g_autofree char *home = resolve_to_path(g_get_home_dir());
    if (path_below(home, path) || path_below(policy->checkout, path) ||
        is_masked(policy->rules, path) || is_masked(policy->idle, path))
        return TRUE;
    g_auto(GStrv) dirs = presets_list("hints", "protected");
    for (char **dir = dirs; *dir; dir++)
        if (path_below(*dir, path) || (path_below(path, *dir) && !path_below(path, home)))
            return TRUE;

    g_auto(GStrv) names = presets_list("hints", "protected_names");
    g_auto(GStrv) secrets = presets_list("steps", "secrets");
    for (g_autofree char *rest = g_strdup(path); !path_below(policy->checkout, rest);) {
        const char *name = path_name(rest);
        if ((*name == '.' && !may_be_hidden) || text_matches_any(name, names) ||
            text_matches_any(name, secrets))
            return TRUE;
        g_autofree char *child = rest;
        rest = path_parent(child);
    }
    return FALSE;
}

/* The host's /tmp holds the sockets of the user's session. */
static gboolean is_too_wide(const Policy *policy, const char *dir)
{
    return is_protected(policy, dir, FALSE) || presets_list_has("system", "scratch", dir);
}

char *host_path_for_reading(const Policy *policy, const char *path)
{
    mode_t type = is_too_wide(policy, path) ? 0 : host_path_type(policy, path);
    if (!S_ISREG(type) && !S_ISDIR(type))
        return NULL;
    /* A tool that reads one file usually needs its neighbours too. */
    g_autofree char *dir = path_parent(path);
    return g_strdup(S_ISDIR(type) || is_too_wide(policy, dir) ? path : dir);
}

gboolean host_path_may_grant_typed(const Policy *policy, const char *path)
{
    if (is_protected(policy, path, TRUE) || presets_list_has("system", "scratch", path))
        return FALSE;
    mode_t type = host_path_type(policy, path);
    return S_ISREG(type) || S_ISDIR(type);
}

char *host_path_for_writing(const Policy *policy, const char *path, Target target)
{
    /* A file is often replaced rather than written, which needs write access to its directory. */
    g_autofree char *dir = target.is_directory ? g_strdup(path) : path_parent(path);
    if (is_protected(policy, path, target.is_typed) ||
        (target.is_typed ? is_protected(policy, dir, TRUE) : is_too_wide(policy, dir)))
        return NULL;
    Found found = look_up(policy, dir);
    g_autofree char *existing = g_strndup(dir, MAX(found.length, 1));
    if (!S_ISDIR(found.type) || (dir[found.length] && !found.is_missing) ||
        access(existing, W_OK) < 0)
        return NULL;
    /* --rw makes one missing directory. */
    gsize missing = found.is_missing ? 1 + strcspn(dir + found.length + 1, "/") : 0;
    return g_strndup(dir, found.length + missing);
}
