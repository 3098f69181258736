#include "store/shelf.h"

#include <stdio.h>

#include "base/dir.h"
#include "base/error.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/lock.h"
#include "base/path.h"
#include "base/text.h"
#include "store/durable.h"

#define RECORD "written.json"

char *shelf_place(const Store *store, const char *kind, const Checkout *checkout)
{
    g_autofree char *repository = hash_text_to_id(checkout->common_dir);
    return g_build_filename(store->project_dir, kind, repository, NULL);
}

static gboolean is_intact(const Store *store, const char *dir)
{
    g_autofree char *file = path_join(dir, RECORD);
    g_autoptr(json_t) record = json_read(file);
    Moment written = moment_from_json(record);
    return record && durable_is_intact(store, &written);
}

static Shelved *hold(const char *dir, int operation)
{
    auto_fd int lock = lock_dir(dir, operation);
    if (lock < 0)
        return NULL;
    Shelved *shelved = g_new(Shelved, 1);
    *shelved = (Shelved){g_strdup(dir), g_steal_fd(&lock)};
    return shelved;
}

static void discard_if_unused(const Store *store, const char *dir)
{
    g_autoptr(Shelved) alone = hold(dir, LOCK_EX | LOCK_NB);
    if (alone)
        store_discard(store, dir, NULL);
}

Shelved *shelf_open(const Store *store, const char *dir)
{
    g_autoptr(Shelved) shelved = hold(dir, LOCK_SH);
    if (shelved && !is_intact(store, dir)) {
        g_clear_pointer(&shelved, shelved_free);
        discard_if_unused(store, dir);
    }
    if (shelved)
        futimens(shelved->lock, NULL);
    return g_steal_pointer(&shelved);
}

Shelved *shelf_put(const Store *store, const char *built, const char *dir, GError **error)
{
    Moment now = moment_now();
    g_autoptr(json_t) record = moment_to_json(&now);
    g_autofree char *file = path_join(built, RECORD);
    g_autofree char *parent = path_parent(dir);
    g_autoptr(Shelved) shelved = hold(built, LOCK_SH);
    if (!json_write(file, record, error) || !dir_ensure(parent, error))
        return NULL;
    if (shelved && rename(built, dir) == 0) {
        g_free(shelved->dir);
        shelved->dir = g_strdup(dir);
        return g_steal_pointer(&shelved);
    }
    int cause = errno;
    Shelved *other = shelf_open(store, dir);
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

GPtrArray *shelf_list(const char *parent)
{
    GPtrArray *dirs = strings_new();
    g_auto(GStrv) names = dir_list_at(AT_FDCWD, parent);
    for (char **name = names; name && *name; name++)
        g_ptr_array_add(dirs, path_join(parent, *name));
    g_ptr_array_sort(dirs, compare_use);
    return dirs;
}

void shelf_trim(const Store *store, const char *parent, guint kept)
{
    g_autoptr(GPtrArray) dirs = shelf_list(parent);
    for (guint i = kept; i < dirs->len; i++)
        discard_if_unused(store, dirs->pdata[i]);
}

void shelved_free(Shelved *shelved)
{
    fd_close(&shelved->lock);
    g_free(shelved->dir);
    g_free(shelved);
}
