#include "store/index.h"

#include "base/dir.h"
#include "base/error.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/lock.h"
#include "base/path.h"
#include "store/anchor.h"
#include "store/identity.h"
#include "store/volume.h"

/* Takes over `name`. */
static char *name_link(const Store *store, char *name)
{
    char *link = g_build_filename(store->path, "index", name, NULL);
    g_free(name);
    return link;
}

/* Takes over `name`. NULL if there is no such link. */
static char *follow(const Store *store, char *name)
{
    g_autofree char *link = name_link(store, name);
    g_autofree char *target = file_read_link_at(AT_FDCWD, link);
    return target ? store_checkout_dir(store, path_name(target)) : NULL;
}

static json_t *read_own_anchor(const char *file, const char *dir)
{
    g_autoptr(json_t) metadata = json_read(file);
    json_t *anchor = json_object_get(metadata, "anchor");
    g_autofree char *id = anchor_id(anchor);
    return g_strcmp0(id, path_name(dir)) == 0 ? json_incref(anchor) : NULL;
}

json_t *index_read_anchor(const char *dir)
{
    g_autofree char *own = path_join(dir, CHECKOUT_FILE);
    json_t *anchor = read_own_anchor(own, dir);
    g_autofree char *volumes = path_join(dir, "volumes");
    g_auto(GStrv) groups = anchor ? NULL : dir_list_at(AT_FDCWD, volumes);
    for (char **group = groups; !anchor && group && *group; group++) {
        g_autofree char *file = g_build_filename(volumes, *group, VOLUME_FILE, NULL);
        anchor = read_own_anchor(file, dir);
    }
    return anchor;
}

char *index_find_unchanged(const Store *store, const char *root, const json_t *identity)
{
    g_autofree char *dir = follow(store, hash_text_to_id(root));
    g_autoptr(json_t) anchor = dir ? index_read_anchor(dir) : NULL;
    return anchor && anchor_is_exactly(anchor, root, identity) ? g_steal_pointer(&dir) : NULL;
}

/* Whether the known checkout has left `path`. If it has not, a directory that looks the same is a
 * filesystem snapshot or a bind mount of it. */
static gboolean has_left(const char *path, const json_t *recorded)
{
    g_autoptr(json_t) there = identity_read_path(path);
    return there ? identity_compare(recorded, there) > LIKENESS_LIKELY : file_was_absent();
}

/* `unrecorded` is the answer for a directory that has lost all its metadata. */
static gboolean belongs(const char *dir, const char *root, const json_t *identity,
                        gboolean unrecorded)
{
    g_autoptr(json_t) anchor = dir ? index_read_anchor(dir) : NULL;
    if (!anchor)
        return dir && unrecorded && access(dir, F_OK) == 0;
    g_autofree char *path = anchor_path(anchor);
    Likeness likeness = anchor_compare(anchor, dir, identity);
    if (g_str_equal(path, root))
        return likeness <= LIKENESS_LIKELY;
    return likeness == LIKENESS_SAME && has_left(path, json_object_get(anchor, "identity"));
}

/* The id is derived, not random, so a checkout finds its directory again if the links are lost. */
static char *derive_dir(const Store *store, const char *root, const json_t *identity)
{
    g_autofree char *digest = identity_digest(identity, TRUE);
    for (guint attempt = 0;; attempt++) {
        g_autofree char *text = g_strdup_printf("%s %u %s", digest, attempt, root);
        g_autofree char *id = hash_text_to_id(text);
        g_autofree char *dir = store_checkout_dir(store, id);
        if (access(dir, F_OK) < 0 || belongs(dir, root, identity, TRUE))
            return g_steal_pointer(&dir);
    }
}

char *index_find(const Store *store, const char *root, const json_t *identity)
{
    g_autofree char *by_path = follow(store, hash_text_to_id(root));
    g_autofree char *by_identity = follow(store, identity_digest(identity, TRUE));
    g_autofree char *before_git = follow(store, identity_digest(identity, FALSE));
    g_autofree char *path_id = hash_text_to_id(root);
    g_autofree char *path_only = store_checkout_dir(store, path_id);
    if (belongs(by_identity, root, identity, g_strcmp0(by_identity, by_path) == 0))
        return g_steal_pointer(&by_identity);
    if (belongs(by_path, root, identity, FALSE))
        return g_steal_pointer(&by_path);
    if (belongs(before_git, root, identity, FALSE))
        return g_steal_pointer(&before_git);
    if (belongs(path_only, root, identity, !by_path && !anchor_predates(path_only, identity)))
        return g_steal_pointer(&path_only);
    return derive_dir(store, root, identity);
}

int index_lock(const Store *store, GError **error)
{
    g_autofree char *dir = path_join(store->path, "index");
    if (!dir_ensure(dir, error))
        return -1;
    int lock = lock_dir(dir, LOCK_EX);
    if (lock < 0)
        error_errno(error, "cannot lock '%s'", dir);
    return lock;
}

/* Takes over `name`. Whoever misses the link in between waits for the lock and looks again. */
static gboolean set_link(const Store *store, char *name, const char *id, GError **error)
{
    g_autofree char *link = name_link(store, name);
    unlink(link);
    return symlink(id, link) == 0 || error_errno(error, "cannot write '%s'", link);
}

gboolean index_add(const Store *store, const json_t *anchor, GError **error)
{
    const json_t *identity = json_object_get(anchor, "identity");
    g_autofree char *id = anchor_id(anchor);
    g_autofree char *root = anchor_path(anchor);
    /* Of directories that look the same, the first keeps the link by which it is found if moved. */
    g_autofree char *holder = follow(store, identity_digest(identity, TRUE));
    g_autoptr(json_t) held = holder ? index_read_anchor(holder) : NULL;
    gboolean taken = held && anchor_compare(held, holder, identity) == LIKENESS_SAME;
    return (taken || set_link(store, identity_digest(identity, TRUE), id, error)) &&
           set_link(store, hash_text_to_id(root), id, error);
}

void index_sweep(const Store *store)
{
    g_autofree char *dir = path_join(store->path, "index");
    auto_fd int lock = lock_dir(dir, LOCK_EX);
    g_auto(GStrv) names = lock < 0 ? NULL : dir_list_at(lock, "");
    for (char **name = names; name && *name; name++) {
        g_autofree char *named = follow(store, g_strdup(*name));
        if (named && access(named, F_OK) < 0 && errno == ENOENT)
            unlinkat(lock, *name, 0);
    }
}
