#include "store/store.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/dir.h"
#include "base/error.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/json.h"
#include "base/lock.h"
#include "base/path.h"
#include "store/identity.h"

#define RESET_FILE "reset.json"

enum {
    KEPT_DAYS = 14
};

void store_unlock(const Store *store)
{
    for (guint i = 0; i < store->locks->len; i++)
        close(g_array_index(store->locks, int, i));
    g_array_set_size(store->locks, 0);
}

void store_free(Store *store)
{
    g_free(store->path);
    g_free(store->repository_id);
    g_free(store->project_id);
    g_free(store->project_dir);
    json_decref(store->identity);
    json_decref(store->anchor);
    store_unlock(store);
    g_array_unref(store->locks);
    g_free(store->checkout_dir);
    g_free(store->checkout_root);
    g_free(store);
}

gint64 store_read_reset_at(const char *project_dir)
{
    g_autofree char *file = path_join(project_dir, RESET_FILE);
    struct stat st;
    if (lstat(file, &st) < 0)
        return 0;
    /* A damaged file must not bring the snapshots back. */
    g_autoptr(json_t) metadata = json_read(file);
    gint64 reset_at = json_get_integer(metadata, "reset_at");
    return reset_at > 0 ? reset_at : time_from_timespec(st.st_mtim);
}

gint64 store_project_reset_at(const Store *store)
{
    return store_read_reset_at(store->project_dir);
}

gboolean store_reset_project(const Store *store, GError **error)
{
    g_autofree char *file = path_join(store->project_dir, RESET_FILE);
    g_autoptr(json_t) metadata =
        json_pack("{sI}", "reset_at", (json_int_t)time_now(CLOCK_REALTIME));
    return json_write(file, metadata, error);
}

gboolean store_checkout_is_at(const Store *store, int root)
{
    /* A removed directory cannot be listed. Its link count would not tell on overlayfs. */
    struct dirent64 entry;
    auto_fd int fd = openat(root, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0 || getdents64(fd, &entry, sizeof entry) < 0)
        return FALSE;
    g_autoptr(json_t) now = identity_read(fd);
    return now && identity_compare(store->identity, now) <= LIKENESS_LIKELY;
}

gboolean store_write_checkout(const char *dir, const json_t *anchor, gboolean unshared,
                              gint64 reset_at, GError **error)
{
    g_autofree char *file = path_join(dir, CHECKOUT_FILE);
    g_autoptr(json_t) metadata = json_pack("{sO sb sI}", "anchor", anchor, "unshared", unshared,
                                           "reset_at", (json_int_t)reset_at);
    return json_write(file, metadata, error);
}

gboolean store_save_checkout(const Store *store, GError **error)
{
    return store_write_checkout(store->checkout_dir, store->anchor, store->unshared,
                                store->reset_at, error);
}

char *store_checkout_dir(const Store *store, const char *id)
{
    return g_build_filename(store->path, "checkouts", id, NULL);
}

char *store_project_dir(const Store *store, const char *id)
{
    return g_build_filename(store->path, "projects", id, NULL);
}

gboolean store_prove(const Store *store, GError **error)
{
    struct stat st;
    g_auto(GStrv) names = dir_list_at(AT_FDCWD, store->path);
    if (!names || stat(store->path, &st) < 0)
        return error_errno(error, "cannot read the store '%s'", store->path);
    if (st.st_mode & 077)
        return error_set(error,
                         "the store '%s' has mode %o, so others can get at it; chmod it to 700",
                         store->path, st.st_mode & 0777);
    for (char **name = names; *name; name++) {
        g_autofree char *path = path_join(store->path, *name);
        if (lstat(path, &st) == 0 && !g_str_equal(*name, "lost+found") &&
            (S_ISLNK(st.st_mode) || st.st_uid != geteuid()))
            return error_set(
                error, "'%s' %s, so the store cannot be trusted; to move a store, set BERTH_HOME",
                path, S_ISLNK(st.st_mode) ? "is a symlink" : "belongs to another user");
    }
    return TRUE;
}

int store_pin_snapshots(const Store *store)
{
    return lock_dir(store->path, LOCK_SH);
}

gboolean store_check_present(const Store *store, GError **error)
{
    g_autofree char *format = path_join(store->path, "format");
    return access(format, F_OK) == 0 || error_errno(error, "the store '%s' has gone", store->path);
}

Scratch *scratch_new(const Store *store, GError **error)
{
    if (!store_check_present(store, error))
        return NULL;
    g_autofree char *id = hash_random_id();
    g_autofree char *path = g_build_filename(store->path, "scratch", id, NULL);
    int lock = lock_make_dir(path, error);
    if (lock < 0)
        return NULL;
    Scratch *scratch = g_new(Scratch, 1);
    *scratch = (Scratch){g_steal_pointer(&path), lock};
    return scratch;
}

void scratch_free(Scratch *scratch)
{
    dir_remove_at(AT_FDCWD, scratch->path);
    fd_close(&scratch->lock);
    g_free(scratch->path);
    g_free(scratch);
}

char *store_set_aside(const Store *store, const char *path, GError **error)
{
    /* Not into a directory of its own: making one would fail on a full disk. */
    g_autofree char *id = hash_random_id();
    g_autofree char *dir = path_join(store->path, "scratch");
    g_autofree char *aside = path_join(dir, id);
    if (!dir_ensure(dir, error) ||
        (rename(path, aside) < 0 && !error_errno(error, "cannot remove '%s'", path)))
        return NULL;
    return g_steal_pointer(&aside);
}

gboolean store_discard(const Store *store, const char *path, GError **error)
{
    if (access(path, F_OK) < 0)
        return TRUE;
    g_autofree char *aside = store_set_aside(store, path, error);
    if (aside)
        dir_remove_at(AT_FDCWD, aside);
    return aside != NULL;
}

char *store_name_run(void)
{
    char date[sizeof "YYYYmmdd-HHMMSS"];
    struct tm parts;
    strftime(date, sizeof date, "%Y%m%d-%H%M%S", gmtime_r(&(time_t){time(NULL)}, &parts));
    g_autofree char *unique = hash_random_id();
    return g_strdup_printf("%s-%.8s", date, unique);
}

char *store_kept_dir(const Store *store, const char *run)
{
    return g_build_filename(store->path, "kept", run, NULL);
}

void store_sweep(const Store *store)
{
    auto_fd int root = open(store->path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    auto_fd int scratch = file_open_at(root, "scratch", O_PATH | O_DIRECTORY, 0);
    g_auto(GStrv) dirs = dir_list_at(scratch, "");
    for (char **name = dirs; name && *name; name++) {
        auto_fd int lock = file_open_at(scratch, *name, O_RDONLY | O_DIRECTORY, 0);
        if (lock >= 0 && flock(lock, LOCK_EX | LOCK_NB) == 0)
            dir_remove_at(scratch, *name);
    }

    /* Runs are named by date, so the oldest come first. */
    auto_fd int kept = file_open_at(root, "kept", O_PATH | O_DIRECTORY, 0);
    g_auto(GStrv) runs = dir_list_at(kept, "");
    struct stat st;
    for (char **name = runs; name && *name && file_stat_at(kept, *name, &st); name++) {
        if (st.st_mtime > time(NULL) - (time_t)KEPT_DAYS * 24 * 60 * 60)
            break;
        dir_remove_at(kept, *name);
    }
}
