#include "sandbox/root.h"

#include <string.h>
#include <sys/statvfs.h>

#include "base/dir.h"
#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "base/syscall.h"
#include "base/text.h"
#include "policy/rules.h"

/* The new root is put together on top of a directory that no rule can take anything from. */
#define BUILD_SITE "/proc"
/* A directory that the mount of /proc will hide. It holds the sources of masks and made-up files,
 * and the mounts of pin_parents(). */
#define BACK_ROOM "proc"

typedef struct {
    int root;
    int back_room;
    int host_proc;
    int pins;
    GHashTable *pinned;
    GPtrArray *above;   /* the rules that enclose the current one */
    GPtrArray *sealing; /* paths of scratch directories that end up read-only */
} Site;

static int make_file(const Site *site, const char *name, mode_t mode, const char *text)
{
    auto_fd int fd = file_open_at(site->back_room, name, O_WRONLY | O_CREAT | O_EXCL, 0);
    if (fd < 0 || !fd_write_all(fd, text, strlen(text)) || fchmod(fd, mode) < 0)
        return -1;
    fd_close(&fd); /* an open writer would keep the root from becoming read-only */
    return file_open_at(site->back_room, name, O_PATH, 0);
}

static int open_source(const Site *site, const Rule *rule, int target)
{
    struct stat st;
    if (rule->kind == RULE_FILE) {
        g_autofree char *name = g_strdup_printf("%p", (const void *)rule);
        return make_file(site, name, 0644, rule->source);
    }
    if (rule->kind != RULE_MASK)
        return file_open_at(AT_FDCWD, rule->source, O_PATH, 0);
    if (fstat(target, &st) < 0)
        return -1;
    return file_open_at(site->back_room, S_ISDIR(st.st_mode) ? "directory" : "file", O_PATH, 0);
}

/* In a user namespace, the kernel mounts a new /proc only with the atime flags of the host's.
 * Copies of mounts keep theirs, and no other filesystem of the sandbox has that rule. */
static int make_proc(const Site *site, unsigned attributes)
{
    struct statvfs host;
    if (fstatvfs(site->host_proc, &host) < 0)
        return -1;
    if (host.f_flag & ST_NOATIME)
        attributes |= MOUNT_NO_ATIME;
    else if (!(host.f_flag & ST_RELATIME))
        attributes |= MOUNT_STRICT_ATIME;
    if (host.f_flag & ST_NODIRATIME)
        attributes |= MOUNT_NO_DIR_ATIME;
    return sys_new_mount("proc", NULL, attributes);
}

static int make_mount(const Site *site, const Rule *rule, int target)
{
    static const char *const open_to_all[] = {"mode", "1777", NULL};
    static const char *const terminals[] = {"ptmxmode", "0666", "mode", "0620", NULL};
    unsigned read_only = rule->access == ACCESS_READ_WRITE ? 0 : MOUNT_READ_ONLY;
    if (rule->kind == RULE_SCRATCH)
        return sys_new_mount("tmpfs", open_to_all, MOUNT_NO_SUID | MOUNT_NO_DEVICES);
    if (rule->kind == RULE_TERMINALS)
        return sys_new_mount("devpts", terminals, MOUNT_NO_SUID | MOUNT_NO_EXEC);
    if (rule->kind == RULE_PROC)
        return make_proc(site, MOUNT_NO_SUID | MOUNT_NO_DEVICES | MOUNT_NO_EXEC | read_only);

    /* A device can be written through a read-only mount; its node then cannot be changed. */
    unsigned attributes = rule->kind == RULE_DEVICE && !read_only
                              ? MOUNT_NO_SUID | MOUNT_READ_ONLY
                              : MOUNT_NO_SUID | MOUNT_NO_DEVICES | read_only;
    auto_fd int source = open_source(site, rule, target);
    auto_fd int mount = source < 0 ? -1 : sys_clone_mounts(source);
    return mount < 0 || sys_restrict_mount(mount, attributes, TRUE) < 0 ? -1 : g_steal_fd(&mount);
}

static gboolean needs_directory(const Rule *rule)
{
    struct stat st;
    if (rule->kind == RULE_FILE)
        return FALSE;
    if (rule->kind == RULE_SCRATCH || rule->kind == RULE_PROC || rule->kind == RULE_TERMINALS)
        return TRUE;
    return lstat(rule->source, &st) < 0 || S_ISDIR(st.st_mode);
}

/* The home keeps the mount point of an earlier grant, which may be of the other kind. Anything else
 * there is a command's, and stays. */
static gboolean clear_mount_point(const Site *site, const Rule *rule)
{
    const char *name;
    struct stat st;
    auto_fd int parent = file_open_parent_at(site->root, rule->path + 1, &name);
    if (parent < 0 || fstatat(parent, name, &st, AT_SYMLINK_NOFOLLOW) < 0 ||
        (needs_directory(rule) ? S_ISDIR(st.st_mode) : !S_ISDIR(st.st_mode)))
        return TRUE;
    errno = EEXIST;
    return S_ISDIR(st.st_mode) ? unlinkat(parent, name, AT_REMOVEDIR) == 0
                               : st.st_size == 0 && unlinkat(parent, name, 0) == 0;
}

/* Nothing is ever created in a directory of the host. */
static int open_target(const Site *site, const Rule *rule, const Rule *above)
{
    const char *path = rule->path + 1, *name;
    int fd = above ? file_open_at(site->root, path, O_PATH, 0) : -1;
    if (above && (fd >= 0 || errno != ENOENT || above->kind == RULE_HOST ||
                  above->kind == RULE_DEVICE || above->kind == RULE_PROC))
        return fd;
    auto_fd int parent = dir_make_parent_at(site->root, path, 0755, &name);
    if (parent < 0 || (needs_directory(rule) ? mkdirat(parent, name, 0755)
                                             : mknodat(parent, name, S_IFREG | 0644, 0)) < 0)
        if (parent < 0 || errno != EEXIST)
            return -1;
    return file_open_at(parent, name, O_PATH, 0);
}

/* Renaming a directory above a mask would take the mask along and free its path. The kernel refuses
 * to rename what is a mount point anywhere in the namespace, so each such directory is bound out of
 * sight, with the next mount on top. A mount in place would make renames across it fail. */
static gboolean pin_parents(Site *site, const Rule *rule, const Rule *above)
{
    for (char *dir = path_parent(rule->path);
         g_hash_table_add(site->pinned, dir) && strlen(dir) > strlen(above->path);
         dir = path_parent(dir)) {
        auto_fd int fd = file_open_at(site->root, dir + 1, O_PATH | O_DIRECTORY, 0);
        auto_fd int pin = fd < 0 ? -1 : sys_clone_mounts(fd);
        auto_fd int empty = file_open_at(site->back_room, "directory", O_PATH, 0);
        auto_fd int cover = empty < 0 ? -1 : sys_clone_mounts(empty);
        g_autofree char *name = g_strdup_printf("%d", site->pins++);
        auto_fd int place = dir_make_at(site->back_room, name, 0);
        if (pin < 0 || cover < 0 || place < 0 || sys_attach_mount(pin, place) < 0 ||
            sys_attach_mount(cover, pin) < 0)
            return FALSE;
    }
    return TRUE;
}

static gboolean enforce(Site *site, const Rule *rule)
{
    const Rule *above = rules_enter(site->above, rule);
    if (rule->kind == RULE_LINK) {
        const char *name;
        auto_fd int parent = dir_make_parent_at(site->root, rule->path + 1, 0755, &name);
        return parent >= 0 && symlinkat(rule->source, parent, name) == 0;
    }
    gboolean in_writable = above && above->access == ACCESS_READ_WRITE && above->kind != RULE_PROC;
    if (rule->is_second && above && above->kind == RULE_VOLUME && !clear_mount_point(site, rule))
        return FALSE;
    auto_fd int target = open_target(site, rule, above);
    if (target < 0) /* a path that does not exist, and cannot be made, needs no mask */
        return rule->kind == RULE_MASK && !in_writable && (errno == ENOENT || errno == EROFS);
    if (in_writable && above->kind != RULE_SCRATCH && !pin_parents(site, rule, above))
        return FALSE;
    if (rule->kind == RULE_SCRATCH && rule->access != ACCESS_READ_WRITE)
        g_ptr_array_add(site->sealing, rule->path + 1);
    auto_fd int mount = make_mount(site, rule, target);
    return mount >= 0 && sys_attach_mount(mount, target) == 0;
}

static gboolean furnish(Site *site)
{
    static const char *const options[] = {"mode", "0755", NULL};
    site->root = sys_new_mount("tmpfs", options, MOUNT_NO_SUID | MOUNT_NO_DEVICES);
    if (site->host_proc < 0 || site->root < 0 ||
        sys_attach_mount(site->root, site->host_proc) < 0 ||
        (site->back_room = dir_make_at(site->root, BACK_ROOM, 0755)) < 0)
        return FALSE;
    return mkdirat(site->back_room, "directory", 0) == 0 &&
           mknodat(site->back_room, "file", S_IFREG, 0) == 0;
}

static gboolean move_in(const Site *site)
{
    for (guint i = 0; i < site->sealing->len; i++) {
        auto_fd int fd = file_open_at(site->root, site->sealing->pdata[i], O_PATH, 0);
        if (fd < 0 || sys_restrict_mount(fd, MOUNT_READ_ONLY, FALSE) < 0)
            return FALSE;
    }
    /* With both arguments the same, the old root ends up on top of the new one. */
    return sys_restrict_mount(site->root, MOUNT_READ_ONLY, FALSE) == 0 && fchdir(site->root) == 0 &&
           syscall(SYS_pivot_root, ".", ".") == 0 && umount2(".", MNT_DETACH) == 0 &&
           chdir("/") == 0;
}

gboolean root_enter(const GPtrArray *rules, GError **error)
{
    g_autoptr(GHashTable) pinned = string_set_new();
    g_autoptr(GPtrArray) above = g_ptr_array_new();
    g_autoptr(GPtrArray) sealing = g_ptr_array_new();
    auto_fd int host_proc = open(BUILD_SITE, O_PATH | O_CLOEXEC);
    Site site = {.root = -1,
                 .back_room = -1,
                 .host_proc = host_proc,
                 .pinned = pinned,
                 .above = above,
                 .sealing = sealing};

    mode_t mask = umask(0);
    gboolean done = furnish(&site) || error_errno(error, "cannot make the sandbox's root");
    for (guint i = 0; done && i < rules->len; i++) {
        const Rule *rule = rules->pdata[i];
        done = enforce(&site, rule) ||
               error_set(error, "cannot set up '%s' (%s) in the sandbox: %s%s", rule->path,
                         rule->origin, g_strerror(errno),
                         errno == EPERM || errno == ENOSYS ? "; see 'berth doctor'" : "");
    }
    done = done && (move_in(&site) || error_errno(error, "cannot enter the sandbox's root"));
    umask(mask);
    fd_close(&site.root);
    fd_close(&site.back_room);
    return done;
}
