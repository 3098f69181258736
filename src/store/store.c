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
#include "policy/places.h"
#include "store/anchor.h"
#include "store/index.h"
#include "store/migrate.h"
#include "store/project_id.h"
#include "store/users.h"
#include "store/volume.h"

#define FORMAT "berth store 2"
#define FORMAT_1 "berth store 1"
#define RESET_FILE "reset.json"

enum {
    KEPT_DAYS = 14
};

/* Whether the directory holds anything but what another berth, starting too, is just writing. */
static gboolean is_occupied(const char *path)
{
    g_auto(GStrv) names = dir_list_at(AT_FDCWD, path);
    for (char **name = names; name && *name; name++)
        if (!g_str_has_prefix(*name, "format.") && !g_str_equal(*name, "lost+found"))
            return TRUE;
    return FALSE;
}

static gboolean check_format(const char *path, GError **error)
{
    g_autofree char *file = path_join(path, "format");
    g_autofree char *format = file_read_text(file);
    if (!format && !is_occupied(path)) {
        if (chmod(path, 0700) < 0 || !file_replace(file, FORMAT "\n", sizeof FORMAT, error))
            return (error && *error) ? FALSE : error_errno(error, "cannot prepare '%s'", path);
        auto_fd int fd = open(file, O_RDONLY | O_CLOEXEC);
        return fsync(fd) == 0 || error_errno(error, "cannot write '%s'", file);
    }
    if (!format)
        format = file_read_text(file);
    g_autofree char *checkouts = path_join(path, "checkouts");
    if (!format && access(checkouts, F_OK) == 0)
        return error_set(
            error,
            "the store '%s' has lost its file 'format'; if this berth made it, write '" FORMAT
            "' there",
            path);
    if (!format)
        return error_set(error, "'%s' holds files but no store; set BERTH_HOME to a new directory",
                         path);
    if (g_str_equal(format, FORMAT_1))
        return migrate_store(path, FORMAT "\n", error);
    return g_str_equal(format, FORMAT) ||
           error_set(error, "the store '%s' has the format '%s', not '%s'; use a newer berth", path,
                     format, FORMAT);
}

Store *store_open(GError **error)
{
    g_autofree char *typed = places_store();
    if (!dir_ensure(typed, error))
        return NULL;
    g_autoptr(Store) store = g_new0(Store, 1);
    struct stat st;
    store->locks = g_array_new(FALSE, FALSE, sizeof(int));
    store->path = realpath(typed, NULL);
    if (!store->path || stat(store->path, &st) < 0) {
        error_errno(error, "cannot open the store '%s'", typed);
        return NULL;
    }
    if (st.st_uid != geteuid()) {
        error_set(error, "the store '%s' belongs to another user; set BERTH_HOME", typed);
        return NULL;
    }
    return check_format(store->path, error) ? g_steal_pointer(&store) : NULL;
}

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

static gboolean lend_empty_repository(const Store *store, Checkout *checkout, GError **error)
{
    static const char head[] = "ref: refs/heads/none\n";
    checkout->empty_git_dir = path_join(store->path, EMPTY_REPOSITORY);
    g_autofree char *objects = path_join(checkout->empty_git_dir, "objects");
    g_autofree char *refs = path_join(checkout->empty_git_dir, "refs");
    g_autofree char *file = path_join(checkout->empty_git_dir, "HEAD");
    g_autofree char *present = file_read_text(file);
    return (present && *present) || (dir_ensure(objects, error) && dir_ensure(refs, error) &&
                                     file_replace(file, head, strlen(head), error));
}

/* The project of the checkout while it has no git. One whose id is from its path keeps the project
 * that was from its path too. */
static char *name_plain_project(const Store *store, const json_t *old)
{
    if (*json_get_string(old, "project"))
        return g_strdup(json_get_string(old, "project"));
    const char *id = path_name(store->checkout_dir);
    g_autofree char *path_id = hash_text_to_id(store->checkout_root);
    g_autofree char *text =
        g_strconcat("directory ", g_str_equal(id, path_id) ? store->checkout_root : id, NULL);
    return hash_text_to_id(text);
}

json_t *store_anchor_checkout(const Store *store, GError **error)
{
    g_autoptr(json_t) old = index_read_anchor(store->checkout_dir);
    g_autofree char *project = name_plain_project(store, old);
    return anchor_new(path_name(store->checkout_dir), store->checkout_root, store->identity,
                      project, error);
}

/* Locks the checkout's directory and reads its record. *current tells whether that is up to date.
 */
static gboolean load_checkout(Store *store, gboolean *current, GError **error)
{
    int lock = lock_make_dir(store->checkout_dir, error);
    if (lock < 0)
        return FALSE;
    g_array_append_val(store->locks, lock);

    g_autofree char *file = path_join(store->checkout_dir, CHECKOUT_FILE);
    g_autoptr(json_t) metadata = json_read(file);
    /* With its record, it is lost whether the checkout had --no-share. */
    store->unshared = metadata ? json_get_boolean(metadata, "unshared")
                               : faccessat(lock, WORKSPACES, F_OK, 0) == 0;
    store->reset_at = json_get_integer(metadata, "reset_at");
    store->anchor = json_incref(json_object_get(metadata, "anchor"));
    g_autofree char *id = anchor_id(store->anchor);
    /* If the path is on another filesystem now, its absence must not pass for the checkout's. */
    *current = g_strcmp0(id, path_name(store->checkout_dir)) == 0 &&
               anchor_is_exactly(store->anchor, store->checkout_root, store->identity) &&
               anchor_holds(store->anchor);
    return TRUE;
}

static gboolean renew_anchor(Store *store, GError **error)
{
    json_decref(store->anchor);
    store->anchor = store_anchor_checkout(store, error);
    return store->anchor && volume_anchor_all(store, error) && store_save_checkout(store, error);
}

/* Sets `checkout_dir` only if nothing about the checkout has changed since its last command. */
static gboolean identify_checkout(Store *store, const char *root, GError **error)
{
    store->checkout_root = g_strdup(root);
    store->identity = identity_read_path(root);
    if (!store->identity)
        return error_errno(error, "cannot examine '%s'", root);
    store->checkout_dir = index_find_unchanged(store, root, store->identity);
    return TRUE;
}

/* Finds, creates or updates the records of the identified checkout. */
static gboolean enter_checkout(Store *store, GError **error)
{
    gboolean current;
    if (store->checkout_dir)
        return load_checkout(store, &current, error) && (current || renew_anchor(store, error));
    auto_fd int lock = index_lock(store, error);
    if (lock < 0)
        return FALSE;
    store->checkout_dir = index_find(store, store->checkout_root, store->identity);
    return load_checkout(store, &current, error) && (current || renew_anchor(store, error)) &&
           index_add(store, store->anchor, error);
}

gboolean store_attach(Store *store, Checkout *checkout, const char *project, GError **error)
{
    if (!identify_checkout(store, checkout->root, error) || !enter_checkout(store, error))
        return FALSE;
    g_autofree char *named = project ? g_strconcat("name ", project, NULL) : NULL;
    store->repository_id = project_id_find(store, checkout, TRUE, error);
    store->project_id = named ? hash_text_to_id(named) : g_strdup(store->repository_id);
    if (!store->repository_id ||
        (!checkout->git_dir && !lend_empty_repository(store, checkout, error)))
        return FALSE;
    store->project_dir = store_project_dir(store, store->project_id);
    return users_enter(store, checkout, error);
}

char *store_find_project(const Store *store, const Checkout *checkout)
{
    return project_id_find(store, checkout, FALSE, NULL);
}

gint64 store_read_reset_at(const char *project_dir)
{
    g_autofree char *file = path_join(project_dir, RESET_FILE);
    struct stat st;
    if (lstat(file, &st) < 0)
        return 0;
    /* A damaged record must not bring the snapshots back. */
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

gboolean store_locate(Store *store, const Checkout *checkout, GError **error)
{
    if (!identify_checkout(store, checkout->root, error))
        return FALSE;
    if (store->checkout_dir)
        return TRUE;
    g_autofree char *dir = index_find(store, checkout->root, store->identity);
    g_autoptr(json_t) anchor = index_read_anchor(dir);
    g_autofree char *path = anchor_path(anchor);
    if (!path || g_str_equal(path, checkout->root)) {
        store->checkout_dir = g_steal_pointer(&dir);
        return TRUE;
    }
    gboolean followed = enter_checkout(store, error);
    store_unlock(store);
    return followed;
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
