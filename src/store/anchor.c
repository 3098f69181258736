#include "store/anchor.h"

#include <sys/ioctl.h>
#include <sys/vfs.h>

#include "base/capability.h"
#include "base/dir.h"
#include "base/error.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/path.h"
#include "policy/mounts.h"
#include "store/store.h"

/* What a walk from "/" down to a path found. */
typedef struct {
    char *nearest; /* the deepest part that exists */
    guint64 inode; /* the inode of `nearest` */
    char *point;   /* the mount point above `nearest` */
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

/* Identifies a filesystem. The mounted directory counts too: another directory of one disk may be
 * bound in its place. */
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

/* Binds a path to an id, so that a damaged path is not taken for that of a checkout that has
 * gone. */
static char *bind_path(const char *id, const char *root)
{
    g_autofree char *text = g_strconcat(id, " ", root, NULL);
    return hash_text_to_id(text);
}

json_t *anchor_new(const char *id, const char *root, json_t *identity, const char *project,
                   GError **error)
{
    g_auto(Walk) walk = {0};
    if (!walk_down(&walk, root, error))
        return NULL;
    g_autofree char *source = read_source(&walk);
    g_autofree char *binding = bind_path(id, root);
    return json_pack("{ss ss sO ss so so sO so}", "id", id, "binding", binding, "identity",
                     identity, "project", project, "path", json_bytes(root), "mount",
                     json_bytes(walk.point), "filesystem", walk.filesystem, "source",
                     json_bytes(source ? source : ""));
}

char *anchor_path(const json_t *anchor)
{
    g_autofree char *path = json_to_bytes(json_object_get(anchor, "path"));
    g_autofree char *clean = g_canonicalize_filename(path, "/");
    return g_str_equal(path, clean) ? g_steal_pointer(&path) : NULL;
}

char *anchor_id(const json_t *anchor)
{
    g_autofree char *path = anchor_path(anchor);
    if (!path || !json_object_get(anchor, "identity"))
        return path ? hash_text_to_id(path) : NULL;
    const char *id = json_get_string(anchor, "id");
    g_autofree char *binding = bind_path(id, path);
    return g_str_equal(binding, json_get_string(anchor, "binding")) ? g_strdup(id) : NULL;
}

gboolean anchor_is_exactly(const json_t *anchor, const char *root, const json_t *identity)
{
    g_autofree char *path = anchor_path(anchor);
    return g_strcmp0(path, root) == 0 && json_equal(json_object_get(anchor, "identity"), identity);
}

static gint64 later_write(gint64 time, const char *dir, const char *name)
{
    g_autofree char *path = path_join(dir, name);
    struct stat st;
    return lstat(path, &st) == 0 ? MAX(time, time_from_timespec(st.st_mtim)) : time;
}

/* When a command of the checkout last wrote to `dir`, or 0. What gc touches does not count. */
static gint64 find_last_write(const char *dir)
{
    static const char *const names[] = {CHECKOUT_FILE, "last-run.json"};
    gint64 last = 0;
    for (gsize i = 0; i < G_N_ELEMENTS(names); i++)
        last = later_write(last, dir, names[i]);
    g_autofree char *volumes = path_join(dir, "volumes");
    g_auto(GStrv) groups = dir_list_at(AT_FDCWD, volumes);
    for (char **group = groups; group && *group; group++)
        last = later_write(last, volumes, *group);
    return last;
}

/* Whether the checkout is known to have had git. If not, a younger .git may be its first. */
static gboolean had_git(const char *dir)
{
    static const char *const parts[] = {"draft", "base"};
    g_autofree char *lent = path_join(dir, "../../" EMPTY_REPOSITORY);
    if (access(lent, F_OK) < 0 && errno == ENOENT)
        return TRUE;
    g_autofree char *states = path_join(dir, WORKSPACES);
    g_auto(GStrv) names = dir_list_at(AT_FDCWD, states);
    for (char **name = names; name && *name; name++) {
        for (gsize i = 0; i < G_N_ELEMENTS(parts); i++) {
            g_autofree char *file =
                g_build_filename(states, *name, parts[i], "manifest.json", NULL);
            g_autoptr(json_t) manifest = json_read(file);
            if (*json_get_string(manifest, "head"))
                return TRUE;
        }
    }
    return FALSE;
}

gboolean anchor_predates(const char *dir, const json_t *identity)
{
    gint64 last = find_last_write(dir);
    return last && identity_is_born_after(identity, last, had_git(dir));
}

Likeness anchor_compare(const json_t *anchor, const char *dir, const json_t *identity)
{
    const json_t *recorded = json_object_get(anchor, "identity");
    if (recorded)
        return identity_compare(recorded, identity);
    return anchor_predates(dir, identity) ? LIKENESS_OTHER : LIKENESS_LIKELY;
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

/* Sets the error exactly when the answer is PRESENCE_UNKNOWN. */
static Presence prove_at(const json_t *anchor, const char *dir, const char *path, GError **error)
{
    g_auto(Walk) walk = {0};
    if (!walk_down(&walk, path, error) || !check_mount(anchor, &walk, error))
        return PRESENCE_UNKNOWN;
    if (!g_str_equal(walk.nearest, path))
        return confirm_absence(anchor, path, &walk, error) ? PRESENCE_GONE : PRESENCE_UNKNOWN;

    g_autoptr(json_t) identity = identity_read_path(path);
    if (!identity) {
        error_errno(error, "cannot examine '%s'", path);
        return PRESENCE_UNKNOWN;
    }
    Likeness likeness = anchor_compare(anchor, dir, identity);
    if (likeness <= LIKENESS_LIKELY)
        return PRESENCE_THERE;
    if (likeness == LIKENESS_OTHER)
        return confirm_absence(anchor, path, &walk, error) ? PRESENCE_GONE : PRESENCE_UNKNOWN;
    error_set(error, "cannot tell whether '%s' is still the same checkout%s", path,
              json_object_get(identity, "git") ? "" : ": it has no git directory");
    return PRESENCE_UNKNOWN;
}

static Presence prove(const json_t *anchor, const char *dir, char **moved, GError **error)
{
    g_autofree char *path = anchor_path(anchor);
    if (!path) {
        error_set(error, "its metadata names no checkout");
        return PRESENCE_UNKNOWN;
    }
    Presence presence = prove_at(anchor, dir, path, error);
    if (presence != PRESENCE_GONE)
        return presence;
    if (!identity_ask_git(json_object_get(anchor, "identity"), path, moved, error))
        return PRESENCE_UNKNOWN;
    return *moved ? prove_at(anchor, dir, *moved, error) : PRESENCE_GONE;
}

/* Looks with the user's own rights, not those of a user namespace, so a directory that the user has
 * closed stays closed. */
Presence anchor_prove(const json_t *anchor, const char *dir, char **moved, char **reason)
{
    g_autoptr(GError) doubt = NULL;
    guint32 held = capabilities_get();
    capabilities_set(geteuid() == 0 ? held : 0);
    Presence presence = prove(anchor, dir, moved, &doubt);
    capabilities_set(held);
    if (doubt)
        *reason = g_strdup(doubt->message);
    return presence;
}
