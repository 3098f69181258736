#include "store/users.h"

#include "base/error.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/lock.h"
#include "base/path.h"
#include "store/anchor.h"

static char *name_entry(const char *project_dir, const char *prefix, const char *name)
{
    return g_strconcat(project_dir, "/" USERS "/", prefix, name, NULL);
}

static gboolean create_empty(const char *file, GError **error)
{
    auto_fd int fd = open(file, O_RDONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    return fd >= 0 || error_errno(error, "cannot write '%s'", file);
}

/* A repository outlasts its worktrees, and the next one of them wants their snapshots. */
static gboolean add_repository(const Store *store, const char *common_dir, gboolean renew,
                               GError **error)
{
    g_autofree char *id = hash_text_to_id(common_dir);
    g_autofree char *file = name_entry(store->project_dir, USER_REPOSITORY, id);
    if (!renew && access(file, F_OK) == 0)
        return TRUE;
    g_autoptr(json_t) identity = identity_read_path(common_dir);
    if (!identity)
        return error_errno(error, "cannot examine '%s'", common_dir);
    json_t *anchor = anchor_new(id, common_dir, identity, store->project_id, error);
    g_autoptr(json_t) metadata = anchor ? json_pack("{so}", "anchor", anchor) : NULL;
    return metadata && json_write(file, metadata, error);
}

gboolean users_enter(const Store *store, const Checkout *checkout, GError **error)
{
    g_autofree char *dir = path_join(store->project_dir, USERS);
    int lock = lock_make_dir(dir, error);
    if (lock < 0)
        return FALSE;
    g_array_append_val(store->locks, lock);

    g_autofree char *file =
        name_entry(store->project_dir, USER_CHECKOUT, path_name(store->checkout_dir));
    gboolean is_new = access(file, F_OK) < 0;
    return (!checkout->git_dir || add_repository(store, checkout->common_dir, is_new, error)) &&
           (!is_new || create_empty(file, error));
}

gboolean users_claim_volume(const Store *store, const char *group, GError **error)
{
    g_autofree char *file = name_entry(store->project_dir, USER_VOLUME, group);
    return create_empty(file, error);
}

gboolean users_have_claimed(const char *project_dir, const char *group)
{
    g_autofree char *file = name_entry(project_dir, USER_VOLUME, group);
    return access(file, F_OK) == 0 || errno != ENOENT;
}
