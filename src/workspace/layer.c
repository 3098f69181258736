#include "workspace/layer.h"

#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/xattr.h>

#include "base/capability.h"
#include "base/dir.h"
#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "base/syscall.h"
#include "base/text.h"
#include "tree/entry.h"
#include "workspace/foreign.h"

#define OPAQUE "user.overlay.opaque"

typedef struct {
    FoldMode mode;
    int root;           /* of the destination */
    GHashTable *copies; /* inode of a file with several names -> path of its copy */
} Fold;

static gboolean fold_directory(Fold *fold, int from, int onto, const char *path, GError **error);

static gboolean copy_file(Fold *fold, int from, int onto, const char *path, const struct stat *st)
{
    const char *name = path_name(path);
    const char *first = st->st_nlink > 1 ? g_hash_table_lookup(fold->copies, &st->st_ino) : NULL;
    const char *first_name;
    auto_fd int first_dir = first ? file_open_parent_at(fold->root, first, &first_name) : -1;
    if (first_dir >= 0)
        return linkat(first_dir, first_name, onto, name, 0) == 0;
    if (st->st_nlink > 1)
        g_hash_table_insert(fold->copies, g_memdup2(&st->st_ino, sizeof st->st_ino),
                            g_strdup(path));
    if (fold->mode != FOLD_FILL)
        return file_copy_at(from, name, onto, name);

    /* Others may be reading the directory that is being filled. */
    g_autofree char *temporary = g_strdup_printf(".berth-%d", getpid());
    unlinkat(onto, temporary, 0);
    return file_copy_at(from, name, onto, temporary) && renameat(onto, temporary, onto, name) == 0;
}

static gboolean fold_file(Fold *fold, int from, int onto, const char *path, const struct stat *st)
{
    const char *name = path_name(path);
    if (fold->mode == FOLD_FILL && faccessat(onto, name, F_OK, AT_SYMLINK_NOFOLLOW) == 0)
        return TRUE;
    /* A whiteout with nothing below it would show in listings. */
    if (!S_ISREG(st->st_mode) && !S_ISLNK(st->st_mode))
        return dir_remove_at(onto, name);
    if (fold->mode == FOLD_MOVE && renameat(from, name, onto, name) == 0)
        return TRUE;
    if (!dir_remove_at(onto, name))
        return FALSE;
    if (fold->mode == FOLD_MOVE)
        return renameat(from, name, onto, name) == 0;
    if (fold->mode == FOLD_LINK && !foreign_file(st))
        return linkat(from, name, onto, name, 0) == 0;
    return copy_file(fold, from, onto, path, st);
}

static gboolean fold_subdirectory(Fold *fold, int from, int onto, const char *path,
                                  const struct stat *st, GError **error)
{
    const char *name = path_name(path);
    if (fold->mode == FOLD_MOVE && renameat2(from, name, onto, name, RENAME_NOREPLACE) == 0)
        return TRUE;
    auto_fd int source = file_open_at(from, name, O_RDONLY | O_DIRECTORY, 0);
    if (source < 0 && errno == ENOENT && fold->mode == FOLD_COPY)
        return TRUE;
    char value = 0;
    struct stat old = {0};
    gboolean opaque =
        (fgetxattr(source, OPAQUE, &value, 1) == 1 && value == 'y') ||
        (fstatat(onto, name, &old, AT_SYMLINK_NOFOLLOW) == 0 && !S_ISDIR(old.st_mode));
    if (source < 0 || (opaque && !dir_remove_at(onto, name)) ||
        (mkdirat(onto, name, 0700) < 0 &&
         (errno != EEXIST || fchmodat(onto, name, old.st_mode | 0700, 0) < 0)))
        return error_errno(error, "cannot copy '%s'", path);

    auto_fd int target = file_open_at(onto, name, O_RDONLY | O_DIRECTORY, 0);
    if (target < 0)
        return error_errno(error, "cannot copy '%s'", path);
    return fold_directory(fold, source, target, path, error) &&
           ((fchmod(target, st->st_mode & 01777) == 0 &&
             file_set_mtime_at(onto, name, time_from_timespec(st->st_mtim))) ||
            error_errno(error, "cannot copy '%s'", path));
}

static gboolean is_closed(int dir, const char *name, const struct stat *st)
{
    return st->st_uid != geteuid() &&
           faccessat(dir, name, R_OK, AT_EACCESS | AT_SYMLINK_NOFOLLOW) < 0 && errno == EACCES;
}

static gboolean fold_directory(Fold *fold, int from, int onto, const char *path, GError **error)
{
    g_auto(GStrv) names = dir_list_at(from, "");
    if (!names)
        return error_errno(error, "cannot list '%s'", path);
    for (char **name = names; *name; name++) {
        g_autofree char *child = path_join(path, *name);
        struct stat st;
        gboolean exists = fstatat(from, *name, &st, AT_SYMLINK_NOFOLLOW) == 0;
        if (exists && is_closed(from, *name, &st))
            continue;
        if (!exists || (!S_ISDIR(st.st_mode) && !fold_file(fold, from, onto, child, &st))) {
            /* A command may be at work in a layer that is copied. */
            if (errno == ENOENT && fold->mode == FOLD_COPY)
                continue;
            return error_errno(error, "cannot copy '%s'", child);
        }
        if (S_ISDIR(st.st_mode) && !fold_subdirectory(fold, from, onto, child, &st, error))
            return FALSE;
    }
    return TRUE;
}

gboolean layer_fold(const char *from, const char *onto, FoldMode mode, GError **error)
{
    auto_fd int source = file_open_at(AT_FDCWD, from, O_PATH | O_DIRECTORY, 0);
    auto_fd int target = file_open_at(AT_FDCWD, onto, O_PATH | O_DIRECTORY, 0);
    if (source < 0 || target < 0)
        return error_errno(error, "cannot open '%s'", source < 0 ? from : onto);
    g_autoptr(GHashTable) copies =
        g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, g_free);
    Fold fold = {mode, target, copies};
    return fold_directory(&fold, source, target, "", error) ||
           error_prefix(error, "cannot fill '%s'", onto);
}

static gboolean is_opaque(int root, const char *path)
{
    char value = 0;
    auto_fd int dir = file_open_at(root, path, O_RDONLY | O_DIRECTORY, 0);
    return dir < 0 ? errno != ENOENT : fgetxattr(dir, OPAQUE, &value, 1) == 1 && value == 'y';
}

/* How many of the layers, from the top, are visible at `path`. */
static guint count_showing(const GPtrArray *layers, const char *path)
{
    for (guint i = 0; i + 1 < layers->len; i++) {
        auto_fd int root = file_open_at(AT_FDCWD, layers->pdata[i], O_PATH | O_DIRECTORY, 0);
        g_autofree char *rest = g_strdup(path);
        for (char *end = rest + strlen(rest); end; end = strrchr(rest, '/')) {
            *end = '\0';
            if (is_opaque(root, rest))
                return i + 1;
        }
    }
    return layers->len;
}

gboolean layer_lift(const GPtrArray *layers, const char *path, int onto, FoldMode mode,
                    GError **error)
{
    g_autoptr(GHashTable) copies =
        g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, g_free);
    Fold fold = {.mode = mode, .root = onto, .copies = copies};
    const char *name;
    struct stat st = {0};
    for (guint i = 0; i < layers->len && !S_ISDIR(st.st_mode); i++) {
        g_autofree char *whole = path_join(layers->pdata[i], path);
        auto_fd int from = file_open_parent_at(AT_FDCWD, whole, &name);
        if (from >= 0 && fstatat(from, name, &st, AT_SYMLINK_NOFOLLOW) == 0 && !S_ISDIR(st.st_mode))
            return fold_file(&fold, from, onto, name, &st) ||
                   error_errno(error, "cannot link '%s'", whole);
    }
    if (!S_ISDIR(st.st_mode))
        return error_set(error, "'%s' is missing from the store; see 'berth fsck'", path);
    for (guint i = count_showing(layers, path); i-- > 0;) {
        g_autofree char *whole = path_join(layers->pdata[i], path);
        auto_fd int from = file_open_parent_at(AT_FDCWD, whole, &name);
        if (from >= 0 && fstatat(from, name, &st, AT_SYMLINK_NOFOLLOW) == 0 &&
            S_ISDIR(st.st_mode) && !fold_subdirectory(&fold, from, onto, name, &st, error))
            return FALSE;
    }
    return TRUE;
}

GPtrArray *layer_list(const GPtrArray *layers, const char *path)
{
    GPtrArray *shown = strings_new();
    g_autoptr(GHashTable) seen = string_set_new();
    for (guint i = 0, count = count_showing(layers, path); i < count; i++) {
        g_autofree char *whole = path_join(layers->pdata[i], path);
        auto_fd int dir = file_open_at(AT_FDCWD, whole, O_PATH | O_DIRECTORY, 0);
        g_auto(GStrv) names = dir < 0 ? NULL : dir_list_at(dir, "");
        struct stat st;
        for (char **name = names; name && *name; name++)
            if (g_hash_table_add(seen, g_strdup(*name)) &&
                fstatat(dir, *name, &st, AT_SYMLINK_NOFOLLOW) == 0 &&
                entry_kind_from_mode(st.st_mode) != ENTRY_NONE)
                g_ptr_array_add(shown, g_strdup(*name));
    }
    return shown;
}

gboolean layer_hide(int dir, const char *name)
{
    return mknodat(dir, name, S_IFCHR, 0) == 0;
}

gboolean layer_make_opaque(int dir, const char *name)
{
    auto_fd int fd = file_open_at(dir, name, O_RDONLY | O_DIRECTORY, 0);
    return fd >= 0 && fsetxattr(fd, OPAQUE, "y", 1, 0) == 0;
}

static void close_pointer(gpointer fd)
{
    fd_close(fd);
}

/* Layers are named by descriptor: options have no safe way to quote a path, and fit one page. */
static gboolean append_dir(GString *options, const char *before, const char *path, GArray *fds)
{
    int fd = file_open_at(AT_FDCWD, path, O_PATH | O_DIRECTORY, 0);
    g_array_append_val(fds, fd);
    g_string_append_printf(options, "%s/proc/self/fd/%d", before, fd);
    return fd >= 0;
}

/* The kernel makes the work directory's subdirectories with mode 0, which would keep a user from
 * deleting their own store. */
static void open_up_work(const char *work)
{
    static const char *const made[] = {"work", "work/incompat", "work/incompat/volatile"};
    for (gsize i = 0; i < G_N_ELEMENTS(made); i++) {
        g_autofree char *path = path_join(work, made[i]);
        chmod(path, 0700);
    }
}

/* With CAP_DAC_READ_SEARCH, overlayfs stores a file handle on each file that it copies up. Nothing
 * reads the handle, and on ext4 it takes a block of its own. An ordinary user's mounts never have
 * the capability. */
static gboolean mount_without_handles(const char *target, const char *options)
{
    guint32 held = capabilities_get();
    capabilities_set(held & ~(1U << CAP_DAC_READ_SEARCH));
    gboolean mounted = sys_mount(target, "overlay", MS_NOSUID | MS_NODEV, options) == 0;
    int cause = errno;
    capabilities_set(held);
    errno = cause;
    return mounted;
}

gboolean layer_mount(const GPtrArray *layers, const char *work, const char *target, GError **error)
{
    /* Without "volatile", unmounting syncs the whole filesystem under the upper layer. The option
     * leaves a mark in the work directory that makes the next mount fail. */
    g_autoptr(GString) options = g_string_new("userxattr,volatile,index=off,xino=off");
    g_autofree char *used = path_join(work, "work");
    g_autoptr(GArray) fds = g_array_new(FALSE, FALSE, sizeof(int));
    g_array_set_clear_func(fds, close_pointer);

    gboolean ready = (mkdir(work, 0700) == 0 || dir_remove_at(AT_FDCWD, used)) &&
                     append_dir(options, ",workdir=", work, fds);
    for (guint i = 0; ready && i < layers->len; i++)
        ready = append_dir(options,
                           i == 0   ? ",upperdir="
                           : i == 1 ? ",lowerdir="
                                    : ":",
                           layers->pdata[i], fds);
    if (!ready || !mount_without_handles(target, options->str))
        return error_errno(error, "cannot mount overlayfs");
    open_up_work(work);

    /* The kernel settles for a read-only mount if it cannot make its work directory, and for one
     * that cannot replace a directory if the filesystem has no extended attributes. */
    if (access(target, W_OK) == 0 && (getxattr(work, OPAQUE, NULL, 0) >= 0 || errno == ENODATA))
        return TRUE;
    int cause = errno;
    umount2(target, MNT_DETACH);
    errno = cause == EROFS ? ENOSPC : cause;
    return error_errno(error, "cannot mount overlayfs");
}

char *layer_mount_point(const Store *store)
{
    return path_join(store->path, "mount");
}

gboolean layer_probe(const Store *store, GError **error)
{
    g_autoptr(Scratch) scratch = scratch_new(store, error);
    if (!scratch)
        return FALSE;
    g_autofree char *upper = path_join(scratch->path, "upper");
    g_autofree char *lower = path_join(scratch->path, "lower");
    g_autofree char *work = path_join(scratch->path, "work");
    g_autoptr(GPtrArray) layers = g_ptr_array_new();
    g_ptr_array_add(layers, upper);
    g_ptr_array_add(layers, lower);
    if (!dir_ensure(upper, error) || !dir_ensure(lower, error) ||
        !layer_mount(layers, work, upper, error))
        return FALSE;
    umount2(upper, MNT_DETACH);
    return TRUE;
}

gboolean layer_wants_copy(const Store *store, const Settings *settings, gboolean is_known_to_mount,
                          Observer *observer, gboolean *copy, GError **error)
{
    const char *kind = settings_text(settings, KEY_STAGE);
    const Backend *backend = settings_backend(settings);
    g_autoptr(GError) cause = NULL;
    if (!backend->isolates && g_str_equal(kind, "overlay"))
        return error_set(error, "the back end %s cannot mount an overlay; leave out --stage",
                         backend->name);
    *copy = g_str_equal(kind, "copy") || !backend->isolates;
    if (*copy || is_known_to_mount || layer_probe(store, &cause))
        return TRUE;
    if (cause->code == ENOSPC || cause->code == EDQUOT)
        return error_set(error, "%s", cause->message);
    if (!g_str_equal(kind, "auto"))
        return error_set(error, "%s; use --stage copy", cause->message);
    observer_tell(observer, NOTICE_STATUS, "%s; copying instead, as --stage copy does",
                  cause->message);
    *copy = TRUE;
    return TRUE;
}
