/* Volumes: named directories that outlive runs, of one checkout or of a whole project. A volume's
 * directory holds `volume.json` and `data`, and is locked while a run uses it. */
#pragma once

#include "base/json.h"
#include "store/store.h"

#define VOLUME_FILE "volume.json"

/* No volume of the user's can have this group, and no project this id. */
#define VOLUME_COMPILER_CACHE "_compiler-cache"
#define VOLUME_ALL_PROJECTS "all"

/* The one place where a volume's identity is derived. Exactly one of the ids `checkout` and
 * `project` is given. */
char *volume_dir(const Store *store, const char *group, const char *checkout, const char *project);

/* Like volume_dir(), from a volume's metadata; NULL if that is incomplete. */
char *volume_dir_from_metadata(const Store *store, const json_t *metadata);

/* `anchor` is NULL for a volume of the project. */
gboolean volume_write_metadata(const char *dir, const char *group, const json_t *anchor,
                               const char *project, GError **error);

/* The data directory of the attached checkout's or project's volume, created if need be. It stays
 * locked until the Store is freed. */
char *volume_open(const Store *store, const char *group, gboolean shared, GError **error);

/* The same for the volume of the compiler caches: the project's, or that of all projects. */
char *volume_open_compiler_cache(const Store *store, gboolean of_all, GError **error);

/* Removes from a toolchain's downloads what it made from one checkout's files, which must not pass
 * for another's. */
void volume_drop_known_by_path(const char *group, const char *data);

/* Gives the attached checkout's volumes its anchor. */
gboolean volume_anchor_all(const Store *store, GError **error);

/* Whether it was created as a shared volume with the name of a toolchain's downloads. */
gboolean volume_was_made_for_downloads(const char *dir);
