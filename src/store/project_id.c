#include "store/project_id.h"

#include "base/dir.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/json.h"
#include "base/path.h"

static gboolean is_shallow(const char *common_dir)
{
    g_autofree char *shallow = path_join(common_dir, "shallow");
    return access(shallow, F_OK) == 0;
}

/* A name for this very repository: another one made at the same path gets another. */
static char *name_repository(const char *common_dir)
{
    struct statx st;
    if (statx(AT_FDCWD, common_dir, 0, STATX_INO | STATX_BTIME, &st) < 0)
        return NULL;
    /* Without a birth time, take the last change: the answer is then merely kept less long. */
    struct statx_timestamp born = st.stx_mask & STATX_BTIME ? st.stx_btime : st.stx_ctime;
    g_autofree char *text =
        g_strdup_printf("%llu %lld.%u %d %s", st.stx_ino, born.tv_sec, born.tv_nsec,
                        is_shallow(common_dir) ? 0 : -1, common_dir);
    return hash_text_to_id(text);
}

static json_t *read_metadata(const Store *store, const char *name)
{
    g_autofree char *file = g_build_filename(store->path, "repositories", name, NULL);
    return json_read(file);
}

/* "settled" tells that a shallow clone's project has been through settle_origin(). */
static gboolean write_metadata(const Store *store, const char *name, const char *id, GError **error)
{
    g_autofree char *dir = path_join(store->path, "repositories");
    g_autofree char *file = path_join(dir, name);
    g_autoptr(json_t) metadata = json_pack("{ss sb}", "project", id, "settled", TRUE);
    return dir_ensure(dir, error) && json_write(file, metadata, error);
}

static gboolean is_in_store(const Store *store, const char *id)
{
    g_autofree char *project = store_project_dir(store, id);
    g_autofree char *trust = g_build_filename(store->path, "trust", id, NULL);
    return access(project, F_OK) == 0 || access(trust, F_OK) == 0;
}

/* A store may hold a project, `former`, that was named with the credentials in its origin's URL.
 * That project keeps its clones. The first such project that is met also takes in the origin's
 * other clones. */
static char *settle_origin(const Store *store, const char *id, const char *former,
                           gboolean remember, GError **error)
{
    g_autofree char *name = g_strconcat("origin-", id, NULL);
    g_autoptr(json_t) heir = read_metadata(store, name);
    if (!is_in_store(store, former))
        return g_strdup(heir ? json_get_string(heir, "project") : id);
    if (remember && !heir && !is_in_store(store, id) && !write_metadata(store, name, former, error))
        return NULL;
    return g_strdup(former);
}

char *project_id_find(const Store *store, const Checkout *checkout, gboolean remember,
                      GError **error)
{
    if (!checkout->git_dir)
        return g_strdup(json_get_string(store->anchor, "project"));
    g_autofree char *name = name_repository(checkout->common_dir);
    g_autoptr(json_t) known = name ? read_metadata(store, name) : NULL;
    if (known && (json_get_boolean(known, "settled") || !is_shallow(checkout->common_dir)))
        return g_strdup(json_get_string(known, "project"));

    gboolean lasting;
    g_autofree char *verbatim = NULL;
    g_autofree char *identity = checkout_identify_project(checkout, &lasting, &verbatim, error);
    if (!identity)
        return NULL;
    g_autofree char *plain = hash_text_to_id(identity);
    g_autofree char *former = known ? g_strdup(json_get_string(known, "project"))
                                    : hash_text_to_id(verbatim ? verbatim : identity);
    /* A remembered clone may have been pointed at another origin, which must not get its trust. */
    g_autofree char *current = verbatim ? hash_text_to_id(verbatim) : NULL;
    g_autofree char *id = g_strcmp0(current, former) == 0
                              ? settle_origin(store, plain, former, remember, error)
                              : g_strdup(former);
    if (id && remember && name && (lasting || known) && !write_metadata(store, name, id, error))
        return NULL;
    return g_steal_pointer(&id);
}
