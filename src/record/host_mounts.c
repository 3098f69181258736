#include "record/host_mounts.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>

#include "base/dir.h"
#include "base/error.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/json.h"
#include "base/lock.h"
#include "base/path.h"
#include "policy/mounts.h"
#include "policy/places.h"
#include "policy/resolve.h"

#define TYPE "fuse.berth"

/* The topmost mount of the record at or above `dir`. */
static const Mount *find_cover(const GPtrArray *mounts, const char *dir)
{
    for (guint i = mounts->len; i-- > 0;) {
        const Mount *mount = mounts->pdata[i];
        if (g_str_equal(mount->type, TYPE) && path_below(dir, mount->point))
            return mount;
    }
    return NULL;
}

/* TRUE once nothing of that name is mounted. */
static gboolean unmount(const char *name)
{
    g_autoptr(GPtrArray) mounts = mounts_read();
    const Mount *found = NULL;
    for (guint i = 0; i < mounts->len; i++) {
        const Mount *mount = mounts->pdata[i];
        if (g_str_equal(mount->type, TYPE) && g_str_equal(mount->source, name))
            found = mount;
        else if (found && path_below(found->point, mount->point))
            return FALSE; /* the path leads to another mount now */
    }
    if (!found || umount2(found->point, MNT_DETACH | UMOUNT_NOFOLLOW) == 0)
        return TRUE;
    const char *argv[] = {"fusermount3", "-u", "-z", "-q", "--", found->point, NULL};
    int status = -1;
    g_spawn_sync("/", (char **)argv, NULL, G_SPAWN_SEARCH_PATH | G_SPAWN_STDERR_TO_DEV_NULL, NULL,
                 NULL, NULL, NULL, &status, NULL);
    return status == 0;
}

static void clean_up(int lock, const char *file)
{
    g_autoptr(json_t) record = lseek(lock, 0, SEEK_SET) == 0 ? json_loadfd(lock, 0, NULL) : NULL;
    g_autofree char *dir = json_to_bytes(json_object_get(record, "dir"));
    g_autofree char *name = g_strconcat("berth-", path_name(file), NULL);
    if (!unmount(name))
        return;
    g_autoptr(GPtrArray) mounts = mounts_read();
    if (json_get_boolean(record, "made") && *dir == '/' && !find_cover(mounts, dir)) {
        const char *last;
        auto_fd int parent = file_open_parent_at(AT_FDCWD, dir, &last);
        unlinkat(parent, last, AT_REMOVEDIR);
    }
    unlink(file);
}

static char *find_locks(const char *store)
{
    return g_build_filename(store, "record", "mounts", NULL);
}

void host_mounts_sweep(const char *store)
{
    g_autofree char *typed = find_locks(store);
    g_autofree char *resolved = access(typed, F_OK) == 0 ? realpath(store, NULL) : NULL;
    g_autofree char *locks = resolved ? find_locks(resolved) : NULL;
    /* A new lock file is free for a moment; the process that makes it holds the directory
     * meanwhile. */
    auto_fd int all = locks ? lock_dir(locks, LOCK_EX | LOCK_NB) : -1;
    g_auto(GStrv) names = all < 0 ? NULL : dir_list_at(all, "");
    for (char **name = names; name && *name; name++) {
        g_autofree char *file = path_join(locks, *name);
        struct stat st;
        auto_fd int lock = file_open_regular_at(all, *name, &st);
        if (lock < 0 && errno == ELOOP)
            unlinkat(all, *name, 0);
        else if (lock >= 0 && flock(lock, LOCK_EX | LOCK_NB) == 0)
            clean_up(lock, file);
    }
}

gboolean host_mounts_check(const char *store, const char *checkout, GError **error)
{
    g_autofree char *locks = find_locks(store);
    g_autoptr(GPtrArray) mounts = access(locks, F_OK) == 0 ? mounts_read() : NULL;
    for (guint i = 0; mounts && i < mounts->len; i++) {
        const Mount *mount = mounts->pdata[i];
        if (g_str_equal(mount->type, TYPE) &&
            (path_below(mount->point, checkout) || path_below(checkout, mount->point)))
            return error_set(error,
                             "the record is mounted on '%s', and would pass for sources of '%s'; "
                             "mount it elsewhere",
                             mount->point, checkout);
    }
    return TRUE;
}

/* Returns the resolved directory, and whether it is *missing. */
static char *check_place(const char *store, const char *typed, gboolean *missing, GError **error)
{
    g_autoptr(GPtrArray) mounts = mounts_read();
    g_autofree char *clean = g_canonicalize_filename(typed, NULL);
    g_autofree char *dir = find_cover(mounts, clean) ? g_strdup(clean) : resolve_to_path(clean);
    if (find_cover(mounts, dir)) {
        error_set(error, "the record is mounted there already");
        return NULL;
    }
    g_autofree char *checkout = places_find_checkout(dir);
    g_auto(GStrv) names = dir_list_at(AT_FDCWD, dir);
    *missing = !names && errno == ENOENT;
    if (!names && !*missing)
        error_errno(error, "it cannot be listed");
    else if (names && *names)
        error_set(error, "it is not empty");
    else if (path_below(dir, store))
        error_set(error, "it lies in berth's store");
    else if (checkout)
        error_set(error, "it lies in the checkout '%s', whose runs would take entries for sources",
                  checkout);
    else
        return g_steal_pointer(&dir);
    return NULL;
}

HostMount *host_mount_prepare(const char *store, const char *typed, GError **error)
{
    gboolean missing;
    g_autofree char *dir = check_place(store, typed, &missing, error);
    g_autofree char *locks = find_locks(store);
    auto_fd int all = dir ? lock_make_dir(locks, error) : -1;
    if (all < 0)
        return NULL;
    g_autofree char *id = hash_random_id();
    g_autoptr(HostMount) mount = g_new(HostMount, 1);
    *mount =
        (HostMount){g_steal_pointer(&dir), g_strconcat("berth-", id, NULL), path_join(locks, id),
                    file_open_at(all, id, O_RDWR | O_CREAT | O_EXCL, 0600)};
    g_autoptr(json_t) record = json_pack("{si so sb}", "version", JSON_FORMAT_VERSION, "dir",
                                         json_bytes(mount->dir), "made", missing);
    if (mount->lock < 0 || flock(mount->lock, LOCK_EX) < 0 ||
        json_dumpfd(record, mount->lock, 0) < 0)
        error_errno(error, "cannot write '%s'", mount->file);
    else if (missing && mkdir(mount->dir, 0700) < 0)
        error_errno(error, "it cannot be created");
    else
        return g_steal_pointer(&mount);
    return NULL;
}

void host_mount_free(HostMount *mount)
{
    if (mount->lock >= 0)
        clean_up(mount->lock, mount->file);
    fd_close(&mount->lock);
    g_free(mount->dir);
    g_free(mount->name);
    g_free(mount->file);
    g_free(mount);
}
