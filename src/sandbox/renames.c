#include "sandbox/renames.h"

#include <linux/magic.h>
#include <stdio.h>
#include <sys/vfs.h>

#include "base/capability.h"
#include "base/file.h"
#include "base/syscall.h"
#include "policy/policy.h"
#include "sandbox/rebuild.h"

/* One side of a rename. */
typedef struct {
    int parent;
    char *name;
    guint64 mount; /* of the parent */
    gboolean exists;
    struct stat st;
} Side;

static void side_clear(Side *side)
{
    fd_close(&side->parent);
    g_free(side->name);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Side, side_clear)

/* 0 if it is unknown. */
static guint64 find_mount(int dir, const char *path)
{
    struct statx st;
    return statx(dir, path, AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW, STATX_MNT_ID, &st) == 0 &&
                   (st.stx_mask & STATX_MNT_ID)
               ? st.stx_mnt_id
               : 0;
}

/* A command cannot change its root, so a path means the same here, except in /proc/self. */
static gboolean side_open(Side *side, const RenamePath *path)
{
    g_autofree char *trimmed = g_strdup(path->path);
    for (gsize size = strlen(trimmed); size > 1 && trimmed[size - 1] == '/';)
        trimmed[--size] = '\0';
    g_autofree char *parent = g_path_get_dirname(trimmed);
    side->name = g_path_get_basename(trimmed);
    if (g_str_equal(side->name, ".") || g_str_equal(side->name, "..") || *side->name == '/')
        return FALSE;
    side->parent =
        sys_openat2(path->base, parent, O_PATH | O_DIRECTORY | O_CLOEXEC, 0, RESOLVE_NO_MAGICLINKS);
    if (side->parent < 0 || faccessat(side->parent, ".", W_OK | X_OK, AT_EACCESS) < 0)
        return FALSE;
    side->mount = find_mount(side->parent, "");
    side->exists = fstatat(side->parent, side->name, &side->st, AT_SYMLINK_NOFOLLOW) == 0;
    return side->exists ? find_mount(side->parent, side->name) == side->mount : errno == ENOENT;
}

static gboolean is_directory(const Side *side)
{
    return side->exists && S_ISDIR(side->st.st_mode);
}

static gboolean is_in_overlay(const GPtrArray *rules, const Side *side)
{
    struct statfs filesystem;
    if (!side->mount || fstatfs(side->parent, &filesystem) < 0 ||
        filesystem.f_type != OVERLAYFS_SUPER_MAGIC)
        return FALSE;
    for (guint i = 0; i < rules->len; i++) {
        const Rule *rule = rules->pdata[i];
        if ((rule->kind == RULE_WORKSPACE || rule->kind == RULE_CACHE) &&
            rule->access == ACCESS_READ_WRITE && find_mount(AT_FDCWD, rule->path) == side->mount)
            return TRUE;
    }
    return FALSE;
}

static gboolean is_same(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static gboolean holds(const Side *outer, const Side *inner)
{
    auto_fd int dir = is_directory(outer) ? file_open_at(inner->parent, "", O_PATH, 0) : -1;
    for (struct stat st; dir >= 0 && fstat(dir, &st) == 0;) {
        if (is_same(&st, &outer->st))
            return TRUE;
        int above = sys_openat2(dir, "..", O_PATH | O_CLOEXEC, 0, RESOLVE_NO_XDEV);
        struct stat next;
        fd_close(&dir);
        dir = above;
        if (dir >= 0 && fstat(dir, &next) == 0 && is_same(&st, &next))
            break;
    }
    return FALSE;
}

/* Rebuilding costs a copy, and breaks the working directory of any process in the directory. So it
 * is not done for a call that the kernel answers before it asks overlayfs. */
static gboolean is_worth_it(const Side *from, const Side *to, unsigned flags)
{
    if (!from->exists || from->mount != to->mount || holds(from, to) || holds(to, from) ||
        (to->exists && is_same(&from->st, &to->st)))
        return FALSE;
    if (flags == RENAME_EXCHANGE)
        return to->exists;
    if (!to->exists)
        return flags == 0 || flags == RENAME_NOREPLACE;
    /* If the target is not empty, the caller is to learn that rather than get EXDEV. */
    return flags == 0 && is_directory(to);
}

gboolean renames_is_directory(const RenamePath *path)
{
    struct stat st;
    return fstatat(path->base, path->path, &st, AT_SYMLINK_NOFOLLOW) == 0 && S_ISDIR(st.st_mode);
}

void renames_prepare(const GPtrArray *rules, const RenamePath *from, const RenamePath *to,
                     unsigned flags)
{
    guint32 held = capabilities_get();
    capabilities_set(0);
    g_auto(Side) source = {.parent = -1};
    g_auto(Side) target = {.parent = -1};
    if (capabilities_get() == 0 && side_open(&source, from) && is_in_overlay(rules, &source) &&
        side_open(&target, to) && is_worth_it(&source, &target, flags) &&
        (!is_directory(&source) || rebuild_directory_at(source.parent, source.name)) &&
        flags == RENAME_EXCHANGE && is_directory(&target))
        rebuild_directory_at(target.parent, target.name);
    capabilities_set(held);
}
