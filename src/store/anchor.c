#include "store/anchor.h"

#include <sys/ioctl.h>
#include <sys/vfs.h>

#include "base/capability.h"
#include "base/error.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/path.h"
#include "policy/mounts.h"

/* What a walk from "/" down to a path found. */
typedef struct {
    char *nearest; /* the deepest part that exists */
    guint64 inode; /* of that */
    char *point;   /* of the mount that it is on */
    guint64 mount;
    json_t *filesystem;
} Walk;

static void walk_clear(Walk *walk)
{
    g_free(walk->nearest);
    g_free(walk->point);
    json_decref(walk->filesystem);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Walk, walk_clear)

/* Linux 6.9's FS_IOC_GETFSUUID. */
static json_t *read_uuid(int root)
{
    guint8 length_and_bytes[17] = {0};
    auto_fd int fd = openat(root, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0 || ioctl(fd, _IOR(0x15, 0, length_and_bytes), length_and_bytes) < 0)
        return json_null();
    g_autofree char *text = hash_to_id(hash_data(length_and_bytes, sizeof length_and_bytes));
    return json_string(text);
}

/* The mounted directory is part of it: another directory of one disk may be bound in its place. */
static json_t *identify(int root, const struct statx *st)
{
    struct statfs fs;
    if (fstatfs(root, &fs) < 0)
        return NULL;
    g_autofree char *id =
        g_strdup_printf("%x:%x", (guint)fs.f_fsid.__val[0], (guint)fs.f_fsid.__val[1]);
    g_autofree char *directory =
        g_strdup_printf("%llu@%lld.%u", st->stx_ino, st->stx_btime.tv_sec, st->stx_btime.tv_nsec);
    return json_pack("{sI ss so ss}", "type", (json_int_t)fs.f_type, "id", id, "uuid",
                     read_uuid(root), "directory", directory);
}

static gboolean examine(Walk *walk, int fd, const char *path, GError **error)
{
    struct statx st = {0};
    if (statx(fd, "", AT_EMPTY_PATH, STATX_TYPE | STATX_INO | STATX_BTIME | STATX_MNT_ID, &st) < 0)
        return error_errno(error, "cannot examine '%s'", path);
    if (!S_ISDIR(st.stx_mode))
        return error_set(error, "'%s' is %s", path,
                         S_ISLNK(st.stx_mode) ? "a symlink" : "not a directory");
    g_free(walk->nearest);
    walk->nearest = g_strdup(path);
    walk->inode = st.stx_ino;
    if (walk->point && st.stx_mnt_id == walk->mount)
        return TRUE;
    g_free(walk->point);
    json_decref(walk->filesystem);
    walk->point = g_strdup(path);
    walk->mount = st.stx_mnt_id;
    walk->filesystem = identify(fd, &st);
    return walk->filesystem || error_errno(error, "cannot examine the filesystem at '%s'", path);
}

static gboolean walk_down(Walk *walk, const char *path, GError **error)
{
    auto_fd int fd = open("/", O_PATH | O_CLOEXEC);
    if (!examine(walk, fd, "/", error))
        return FALSE;
    g_auto(GStrv) parts = g_strsplit(path + 1, "/", -1);
    for (char **part = parts; *part; part++) {
        g_autofree char *next = path_join(walk->nearest, *part);
        auto_fd int parent = fd;
        fd = openat(parent, *part, O_PATH | O_NOFOLLOW | O_CLOEXEC);
        if (fd < 0)
            return errno == ENOENT || error_errno(error, "cannot examine '%s'", next);
        if (!examine(walk, fd, next, error))
            return FALSE;
    }
    return TRUE;
}

/* What the mount table says is mounted there, or NULL if it does not list that mount. */
static char *read_source(const Walk *walk)
{
    g_autoptr(GPtrArray) mounts = mounts_read();
    for (guint i = 0; i < mounts->len; i++) {
        const Mount *mount = mounts->pdata[i];
        if (mount->id == walk->mount && g_strcmp0(mount->point, walk->point) == 0)
            return g_strconcat(mount->type, " ", mount->source, NULL);
    }
    return NULL;
}

json_t *anchor_record(const char *root, GError **error)
{
    g_auto(Walk) walk = {0};
    if (!walk_down(&walk, root, error))
        return NULL;
    g_autofree char *source = read_source(&walk);
    return json_pack("{so so sO so}", "path", json_bytes(root), "mount", json_bytes(walk.point),
                     "filesystem", walk.filesystem, "source", json_bytes(source ? source : ""));
}

char *anchor_path(const json_t *anchor)
{
    g_autofree char *path = json_to_bytes(json_object_get(anchor, "path"));
    g_autofree char *clean = g_canonicalize_filename(path, "/");
    return g_str_equal(path, clean) ? g_steal_pointer(&path) : NULL;
}

static gboolean same_member(const json_t *a, const json_t *b, const char *name)
{
    return json_equal(json_object_get(a, name), json_object_get(b, name));
}

/* Some filesystems' ids are device numbers, which a restart can change; a UUID outweighs that. */
static gboolean same_filesystem(const json_t *then, const json_t *now)
{
    gboolean by_uuid = *json_get_string(then, "uuid") && *json_get_string(now, "uuid");
    return same_member(then, now, "type") && same_member(then, now, "directory") &&
           same_member(then, now, by_uuid ? "uuid" : "id");
}

static gboolean check_mount(const json_t *anchor, const Walk *walk, GError **error)
{
    g_autofree char *point = json_to_bytes(json_object_get(anchor, "mount"));
    if (!g_str_equal(point, walk->point) && path_below(walk->point, point))
        return error_set(error, "another filesystem is mounted at '%s'", walk->point);
    if (!g_str_equal(point, walk->point))
        return error_set(error, "its filesystem is no longer mounted at '%s'", point);
    return same_filesystem(json_object_get(anchor, "filesystem"), walk->filesystem) ||
           error_set(error, "another filesystem is mounted at '%s'", point);
}

static gboolean confirm_absence(const json_t *anchor, const char *path, const Walk *first,
                                GError **error)
{
    g_autofree char *source = read_source(first);
    g_autofree char *recorded = json_to_bytes(json_object_get(anchor, "source"));
    if (!source)
        return error_set(error, "the mount table does not list the mount at '%s'", first->point);
    /* NFS, FUSE and the drives of Windows have no id, only a name. */
    if (g_str_equal(json_get_string(first->filesystem, "id"), "0:0") &&
        !g_str_equal(source, recorded))
        return error_set(error, "another filesystem is mounted at '%s'", first->point);
    g_auto(Walk) second = {0};
    return walk_down(&second, path, error) &&
           ((second.mount == first->mount && second.inode == first->inode &&
             g_strcmp0(second.nearest, first->nearest) == 0 &&
             json_equal(second.filesystem, first->filesystem)) ||
            error_set(error, "'%s' changed while it was examined", path));
}

gboolean anchor_holds(const json_t *anchor)
{
    g_autofree char *path = anchor_path(anchor);
    g_auto(Walk) walk = {0};
    return path && (!walk_down(&walk, path, NULL) || check_mount(anchor, &walk, NULL));
}

static Presence prove(const json_t *anchor, char **reason)
{
    g_autofree char *path = anchor_path(anchor);
    g_autoptr(GError) doubt = NULL;
    g_auto(Walk) walk = {0};
    if (!path)
        error_set(&doubt, "its record names no checkout");
    else if (walk_down(&walk, path, &doubt) && check_mount(anchor, &walk, &doubt) &&
             g_str_equal(walk.nearest, path))
        return PRESENCE_THERE;
    if (!doubt && confirm_absence(anchor, path, &walk, &doubt))
        return PRESENCE_GONE;
    *reason = g_strdup(doubt->message);
    return PRESENCE_UNKNOWN;
}

/* With the user's own rights, not those that a user namespace lends: a directory that they have
 * closed is not to be looked behind. */
Presence anchor_prove(const json_t *anchor, char **reason)
{
    guint32 held = capabilities_get();
    capabilities_set(geteuid() == 0 ? held : 0);
    Presence presence = prove(anchor, reason);
    capabilities_set(held);
    return presence;
}
