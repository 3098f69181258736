#include "store/identity.h"

#include <limits.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/vfs.h>

#include "base/error.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/path.h"

#define GIT_POINTER "gitdir: "
#define MAGIC_ZFS 0x2fc12fc1
#define MAGIC_BCACHEFS 0xca451a4e

/* How far a file's inode number and birth time can be believed. These values are stored on disk. */
typedef enum {
    FOOTING_LOOSE = 0,  /* a remount may change them, as with FAT and FUSE */
    FOOTING_FIRM = 1,   /* they last as long as the file */
    FOOTING_LAYER = 2,  /* on overlayfs, which may number its inodes anew */
    FOOTING_MERGED = 3, /* on overlayfs, and possibly a copy from a lower layer */
} Footing;

static Footing find_footing(int fd, const struct statx *st)
{
    static const guint32 firm[] = {EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC,
                                   F2FS_SUPER_MAGIC, TMPFS_MAGIC,     NFS_SUPER_MAGIC,
                                   MAGIC_ZFS,        MAGIC_BCACHEFS};
    struct statfs fs;
    if (fstatfs(fd, &fs) < 0)
        return FOOTING_LOOSE;
    /* overlayfs gives a directory that it merges from several layers a link count of 1. */
    if ((guint32)fs.f_type == OVERLAYFS_SUPER_MAGIC)
        return st->stx_nlink == 1 ? FOOTING_MERGED : FOOTING_LAYER;
    for (gsize i = 0; i < G_N_ELEMENTS(firm); i++)
        if ((guint32)fs.f_type == firm[i])
            return FOOTING_FIRM;
    return FOOTING_LOOSE;
}

/* A handle holds the inode's generation, which changes when its number is used again. */
static char *read_handle(int fd)
{
    g_autofree struct file_handle *handle = g_malloc0(sizeof *handle + MAX_HANDLE_SZ);
    int mount;
    handle->handle_bytes = MAX_HANDLE_SZ;
    if (name_to_handle_at(fd, "", handle, &mount, AT_EMPTY_PATH) < 0)
        return g_strdup("");
    return hash_to_id(hash_data(handle->f_handle, handle->handle_bytes));
}

/* A mark is the identity of one file. "born" is 0 and "handle" empty where there is none. */
static json_t *read_mark(int fd, struct statx *st)
{
    if (statx(fd, "", AT_EMPTY_PATH, STATX_TYPE | STATX_NLINK | STATX_INO | STATX_BTIME, st) < 0)
        return NULL;
    struct timespec birth = {.tv_sec = st->stx_btime.tv_sec, .tv_nsec = st->stx_btime.tv_nsec};
    gint64 born = st->stx_mask & STATX_BTIME ? time_from_timespec(birth) : 0;
    Footing footing = find_footing(fd, st);
    g_autofree char *handle = footing == FOOTING_FIRM ? read_handle(fd) : g_strdup("");
    return json_pack("{sI sI ss si}", "inode", (json_int_t)st->stx_ino, "born", (json_int_t)born,
                     "handle", handle, "footing", (int)footing);
}

/* The line that one of git's small files holds. NULL with errno. */
static char *read_line_at(int dir, const char *name)
{
    char line[PATH_MAX + sizeof GIT_POINTER];
    auto_fd int fd = openat(dir, name, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    gssize size = fd < 0 ? -1 : fd_read_all(fd, line, sizeof line, 0);
    return size < 0 ? NULL : g_strstrip(g_strndup(line, (gsize)size));
}

/* Adds nothing unless .git leads to a repository. */
static void add_git(json_t *identity, int root)
{
    struct statx st;
    auto_fd int fd = openat(root, ".git", O_PATH | O_CLOEXEC);
    g_autoptr(json_t) entry = fd < 0 ? NULL : read_mark(fd, &st);
    if (!entry)
        return;
    /* A mount here may only be covering the checkout's own .git. */
    if (st.stx_attributes & STATX_ATTR_MOUNT_ROOT)
        json_object_set_new(entry, "footing", json_integer(FOOTING_LOOSE));
    g_autofree char *line = S_ISREG(st.stx_mode) ? read_line_at(root, ".git") : NULL;
    const char *pointer =
        line && g_str_has_prefix(line, GIT_POINTER) ? line + strlen(GIT_POINTER) : NULL;
    auto_fd int named = pointer ? openat(root, pointer, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
    if (faccessat(pointer ? named : fd, "HEAD", F_OK, 0) < 0)
        return;
    json_object_set(identity, "entry", entry);
    json_object_set_new(identity, "git", pointer ? read_mark(named, &st) : json_incref(entry));
    if (pointer)
        json_object_set_new(identity, "pointer", json_bytes(pointer));
}

json_t *identity_read(int root)
{
    struct statx st;
    json_t *mark = read_mark(root, &st);
    json_t *identity = mark ? json_pack("{so}", "root", mark) : NULL;
    if (identity)
        add_git(identity, root);
    return identity;
}

json_t *identity_read_path(const char *root)
{
    auto_fd int fd = file_open_at(AT_FDCWD, root, O_PATH | O_DIRECTORY, 0);
    return fd < 0 ? NULL : identity_read(fd);
}

static Likeness compare_marks(const json_t *then, const json_t *now)
{
    gint64 footing = json_get_integer(now, "footing");
    gboolean firm = footing == FOOTING_FIRM && json_get_integer(then, "footing") == FOOTING_FIRM;
    gboolean same_inode = json_get_integer(then, "inode") == json_get_integer(now, "inode");
    gint64 first = json_get_integer(then, "born"), second = json_get_integer(now, "born");
    const char *old = json_get_string(then, "handle"), *handle = json_get_string(now, "handle");
    if (firm && !same_inode)
        return LIKENESS_OTHER;
    if ((!first || !second) && *old && *handle)
        return g_str_equal(old, handle) ? LIKENESS_SAME : LIKENESS_OTHER;
    if (!first || !second)
        return LIKENESS_LIKELY;
    if (first == second)
        return same_inode ? LIKENESS_SAME : LIKENESS_LIKELY;
    /* The first write into a directory of a lower layer makes its copy, which keeps the number. */
    if (footing == FOOTING_MERGED)
        return same_inode ? LIKENESS_LIKELY : LIKENESS_UNSURE;
    return firm || footing == FOOTING_LAYER ? LIKENESS_OTHER : LIKENESS_UNSURE;
}

static Likeness compare_part(const json_t *then, const json_t *now, const char *name)
{
    const json_t *old = json_object_get(then, name), *mark = json_object_get(now, name);
    return old && mark ? compare_marks(old, mark) : LIKENESS_UNSURE;
}

Likeness identity_compare(const json_t *then, const json_t *now)
{
    Likeness root = compare_part(then, now, "root");
    if (!json_object_get(then, "git"))
        return root;
    /* The .git entry and the git directory may each be replaced alone: a worktree's repository can
     * move to another disk, and git can move a submodule's directory out and leave a file. */
    Likeness entry = compare_part(then, now, "entry"), dir = compare_part(then, now, "git");
    Likeness git = MIN(entry, dir);
    return git <= LIKENESS_LIKELY ? root : MAX(root, git);
}

static char *format_mark(const json_t *mark)
{
    gint64 born = json_get_integer(mark, "born");
    return g_strdup_printf("%" G_GINT64_FORMAT " %" G_GINT64_FORMAT " %s",
                           json_get_integer(mark, "inode"), born,
                           born ? "" : json_get_string(mark, "handle"));
}

char *identity_digest(const json_t *identity, gboolean with_git)
{
    g_autofree char *root = format_mark(json_object_get(identity, "root"));
    g_autofree char *git = format_mark(with_git ? json_object_get(identity, "git") : NULL);
    g_autofree char *text = g_strjoin("/", root, git, NULL);
    return hash_text_to_id(text);
}

static gboolean is_born_after(const json_t *mark, gint64 time)
{
    gint64 footing = json_get_integer(mark, "footing");
    return (footing == FOOTING_FIRM || footing == FOOTING_LAYER) &&
           json_get_integer(mark, "born") > time;
}

gboolean identity_is_born_after(const json_t *identity, gint64 time, gboolean or_git)
{
    return is_born_after(json_object_get(identity, "root"), time) ||
           (or_git && is_born_after(json_object_get(identity, "entry"), time) &&
            is_born_after(json_object_get(identity, "git"), time));
}

gboolean identity_ask_git(const json_t *identity, const char *root, char **moved, GError **error)
{
    g_autofree char *pointer = json_to_bytes(json_object_get(identity, "pointer"));
    if (!*pointer)
        return TRUE;
    struct statx st;
    g_autofree char *git_dir = g_canonicalize_filename(pointer, root);
    auto_fd int fd = open(git_dir, O_PATH | O_DIRECTORY | O_CLOEXEC);
    g_autoptr(json_t) mark = fd < 0 ? NULL : read_mark(fd, &st);
    /* git gives the name of a removed worktree to the next one. */
    if (mark && compare_marks(json_object_get(identity, "git"), mark) == LIKENESS_OTHER)
        return TRUE;
    g_autofree char *line = mark ? read_line_at(fd, "gitdir") : NULL;
    if (!line)
        return errno == ENOENT || errno == ENOTDIR ||
               error_errno(error, "cannot read git's entry for it in '%s'", git_dir);
    g_autofree char *entry = g_canonicalize_filename(line, git_dir);
    g_autofree char *place = path_parent(entry);
    if (!g_str_equal(place, root))
        *moved = g_steal_pointer(&place);
    return TRUE;
}
