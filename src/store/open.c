#include "store/open.h"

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

gboolean store_lend_empty_repository(const Store *store, Checkout *checkout, GError **error)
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

/* The project of the checkout while it has no git. A checkout whose id comes from its path keeps
 * the project id that came from that path. */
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

/* Locks the checkout's directory and reads its metadata. *current tells whether that is up to
 * date. */
static gboolean load_checkout(Store *store, gboolean *current, GError **error)
{
    int lock = lock_make_dir(store->checkout_dir, error);
    if (lock < 0)
        return FALSE;
    g_array_append_val(store->locks, lock);

    g_autofree char *file = path_join(store->checkout_dir, CHECKOUT_FILE);
    g_autoptr(json_t) metadata = json_read(file);
    /* If the metadata is lost, assume that the checkout used --no-share. */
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

/* Finds, creates or updates the metadata of the identified checkout. */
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
        (!checkout->git_dir && !store_lend_empty_repository(store, checkout, error)))
        return FALSE;
    store->project_dir = store_project_dir(store, store->project_id);
    return users_enter(store, checkout, error);
}

char *store_find_project(const Store *store, const Checkout *checkout)
{
    return project_id_find(store, checkout, FALSE, NULL);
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
