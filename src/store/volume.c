#include "store/volume.h"

#include "base/dir.h"
#include "base/file.h"
#include "base/lock.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/toolchains.h"
#include "store/anchor.h"
#include "store/users.h"

char *volume_dir(const Store *store, const char *group, const char *checkout, const char *project)
{
    g_autofree char *owner =
        checkout ? store_checkout_dir(store, checkout) : store_project_dir(store, project);
    return g_build_filename(owner, "volumes", group, NULL);
}

char *volume_dir_from_metadata(const Store *store, const json_t *metadata)
{
    const char *group = json_get_string(metadata, "group"),
               *project = json_get_string(metadata, "project");
    g_autofree char *checkout = anchor_id(json_object_get(metadata, "anchor"));
    return *group && (checkout || *project) ? volume_dir(store, group, checkout, project) : NULL;
}

static gboolean write_metadata(const char *dir, const char *group, const json_t *anchor,
                               const char *project, gboolean for_downloads, GError **error)
{
    g_autofree char *file = path_join(dir, VOLUME_FILE);
    g_autoptr(json_t) metadata = json_pack("{ss sO* ss*}", "group", group, "anchor", anchor,
                                           "project", anchor ? NULL : project);
    if (for_downloads)
        json_object_set_new(metadata, "downloads", json_true());
    return json_write(file, metadata, error);
}

gboolean volume_write_metadata(const char *dir, const char *group, const json_t *anchor,
                               const char *project, GError **error)
{
    return write_metadata(dir, group, anchor, project, FALSE, error);
}

gboolean volume_was_made_for_downloads(const char *dir)
{
    g_autofree char *file = path_join(dir, VOLUME_FILE);
    g_autoptr(json_t) metadata = json_read(file);
    return json_get_boolean(metadata, "downloads");
}

/* Commands write to `data`, so no link in it is followed. */
void volume_drop_known_by_path(const char *group, const char *data)
{
    g_auto(GStrv) items = toolchains_list_known_by_path(group);
    auto_fd int top = *items ? file_open_at(AT_FDCWD, data, O_PATH | O_DIRECTORY, 0) : -1;
    g_auto(GStrv) names = top < 0 ? NULL : dir_list_at(top, "");
    for (char **item = items; names && *item; item++) {
        g_autofree char *glob = path_parent(*item);
        for (char **name = names; *name; name++) {
            auto_fd int dir = text_matches_any(*name, (char *[]){glob, NULL})
                                  ? file_open_at(top, *name, O_PATH | O_DIRECTORY, 0)
                                  : -1;
            if (dir >= 0)
                dir_remove_at(dir, path_name(*item));
        }
    }
}

static gboolean lists_by_path(const char *group)
{
    g_auto(GStrv) items = toolchains_list_known_by_path(group);
    return *items != NULL;
}

char *volume_open(const Store *store, const char *group, gboolean shared, GError **error)
{
    g_autofree char *dir =
        volume_dir(store, group, shared ? NULL : path_name(store->checkout_dir), store->project_id);
    int lock = lock_make_dir(dir, error);
    if (lock < 0)
        return NULL;
    g_array_append_val(store->locks, lock);
    futimens(lock, NULL);

    g_autofree char *data = path_join(dir, "data");
    gboolean has_data = faccessat(lock, "data", F_OK, 0) == 0;
    /* A run without a layer of its own has written to the volume itself. */
    if (has_data && shared && lists_by_path(group) &&
        !users_have_claimed(store->project_dir, group))
        volume_drop_known_by_path(group, data);
    if (has_data && faccessat(lock, VOLUME_FILE, F_OK, 0) == 0)
        return g_steal_pointer(&data);
    gboolean for_downloads = shared && !has_data && toolchains_keep_downloads_in(group);
    return write_metadata(dir, group, shared ? NULL : store->anchor, store->project_id,
                          for_downloads, error) &&
                   dir_ensure(data, error)
               ? g_steal_pointer(&data)
               : NULL;
}

char *volume_open_compiler_cache(const Store *store, gboolean of_all, GError **error)
{
    Store owner = *store;
    if (of_all)
        owner.project_id = (char *)VOLUME_ALL_PROJECTS;
    return volume_open(&owner, VOLUME_COMPILER_CACHE, TRUE, error);
}

gboolean volume_anchor_all(const Store *store, GError **error)
{
    g_autofree char *volumes = path_join(store->checkout_dir, "volumes");
    g_auto(GStrv) groups = dir_list_at(AT_FDCWD, volumes);
    for (char **group = groups; group && *group; group++) {
        g_autofree char *dir = path_join(volumes, *group);
        struct stat st;
        if (lstat(dir, &st) == 0 && S_ISDIR(st.st_mode) &&
            !volume_write_metadata(dir, *group, store->anchor, NULL, error))
            return FALSE;
    }
    return TRUE;
}
