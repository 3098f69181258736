#include "store/layer_cache.h"

#include <stdio.h>

#include "base/dir.h"
#include "base/error.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/lock.h"
#include "base/path.h"
#include "base/text.h"
#include "store/durable.h"

#define WRITTEN_FILE "written.json"

char *layer_cache_dir(const Store *store, const char *kind, const Checkout *checkout)
{
    g_autofree char *repository = hash_text_to_id(checkout->common_dir);
    return g_build_filename(store->project_dir, kind, repository, NULL);
}

static gboolean is_intact(const Store *store, const char *dir)
{
    g_autofree char *file = path_join(dir, WRITTEN_FILE);
    g_autoptr(json_t) metadata = json_read(file);
    Moment written = moment_from_json(metadata);
    return metadata && durable_is_intact(store, &written);
}

static CachedLayer *hold(const char *dir, int operation)
{
    auto_fd int lock = lock_dir(dir, operation);
    if (lock < 0)
        return NULL;
    CachedLayer *cached = g_new(CachedLayer, 1);
    *cached = (CachedLayer){g_strdup(dir), g_steal_fd(&lock)};
    return cached;
}

static void discard_if_unused(const Store *store, const char *dir)
{
    g_autoptr(CachedLayer) alone = hold(dir, LOCK_EX | LOCK_NB);
    if (alone)
        store_discard(store, dir, NULL);
}

CachedLayer *layer_cache_open(const Store *store, const char *dir)
{
    g_autoptr(CachedLayer) cached = hold(dir, LOCK_SH);
    if (cached && !is_intact(store, dir)) {
        g_clear_pointer(&cached, cached_layer_free);
        discard_if_unused(store, dir);
    }
    if (cached)
        futimens(cached->lock, NULL);
    return g_steal_pointer(&cached);
}

CachedLayer *layer_cache_put(const Store *store, const char *built, const char *dir, GError **error)
{
    Moment now = moment_now();
    g_autoptr(json_t) metadata = moment_to_json(&now);
    g_autofree char *file = path_join(built, WRITTEN_FILE);
    g_autofree char *parent = path_parent(dir);
    g_autoptr(CachedLayer) cached = hold(built, LOCK_SH);
    if (!json_write(file, metadata, error) || !dir_ensure(parent, error))
        return NULL;
    if (cached && rename(built, dir) == 0) {
        g_free(cached->dir);
        cached->dir = g_strdup(dir);
        return g_steal_pointer(&cached);
    }
    int cause = errno;
    CachedLayer *other = layer_cache_open(store, dir);
    errno = cause;
    if (!other)
        error_errno(error, "cannot store '%s'", dir);
    return other;
}

static gint64 last_use(const char *dir)
{
    struct stat st;
    return stat(dir, &st) == 0 ? time_from_timespec(st.st_mtim) : 0;
}

static int compare_use(gconstpointer a, gconstpointer b)
{
    gint64 first = last_use(*(char *const *)a), second = last_use(*(char *const *)b);
    return (first < second) - (first > second);
}

GPtrArray *layer_cache_list(const char *parent)
{
    GPtrArray *dirs = strings_new();
    g_auto(GStrv) names = dir_list_at(AT_FDCWD, parent);
    for (char **name = names; name && *name; name++)
        g_ptr_array_add(dirs, path_join(parent, *name));
    g_ptr_array_sort(dirs, compare_use);
    return dirs;
}

void layer_cache_trim(const Store *store, const char *parent, guint kept)
{
    g_autoptr(GPtrArray) dirs = layer_cache_list(parent);
    for (guint i = kept; i < dirs->len; i++)
        discard_if_unused(store, dirs->pdata[i]);
}

void cached_layer_free(CachedLayer *cached)
{
    fd_close(&cached->lock);
    g_free(cached->dir);
    g_free(cached);
}
