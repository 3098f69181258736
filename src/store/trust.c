#include "store/trust.h"

#include "base/dir.h"
#include "base/hash.h"
#include "base/json.h"
#include "base/path.h"
#include "base/text.h"

/* Trust goes by the repository's id, not by the project name that its own config chooses. */
static char *find_file(const Store *store, const Widening *widening)
{
    g_autoptr(GPtrArray) grants = g_ptr_array_new();
    g_ptr_array_extend(grants, widening->grants, NULL, NULL);
    strings_sort(grants);
    Hasher hasher;
    hasher_init(&hasher);
    for (guint i = 0; i < grants->len; i++)
        hasher_add_text(&hasher, grants->pdata[i]);
    g_autofree char *name = hash_to_hex(hasher_finish(&hasher));
    return g_build_filename(store->path, "trust", store->repository_id, name, NULL);
}

gboolean trust_check(const Store *store, const Widening *widening)
{
    if (widening->grants->len == 0)
        return TRUE;
    g_autofree char *file = find_file(store, widening);
    g_autoptr(json_t) metadata = json_read(file);
    g_autoptr(GHashTable) present = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < widening->guards->len; i++)
        g_hash_table_add(present, widening->guards->pdata[i]);

    const json_t *approvals = json_object_get(metadata, "guards");
    for (size_t i = 0; i < json_array_size(approvals); i++) {
        g_autoptr(GPtrArray) guards = strings_new();
        json_to_bytes_array(json_array_get(approvals, i), guards);
        guint kept = 0;
        while (kept < guards->len && g_hash_table_contains(present, guards->pdata[kept]))
            kept++;
        if (kept == guards->len)
            return TRUE;
    }
    return FALSE;
}

gboolean trust_approve(const Store *store, const Widening *widening, GError **error)
{
    g_autofree char *file = find_file(store, widening);
    g_autofree char *dir = path_parent(file);
    g_autoptr(json_t) metadata = json_read(file);
    if (!metadata)
        metadata = json_pack("{so s[] s{}}", "grants", json_bytes_array(widening->grants), "guards",
                             "whole");
    json_object_set_new(json_object_get(metadata, "whole"), widening->whole, json_true());
    json_array_append_new(json_object_get(metadata, "guards"), json_bytes_array(widening->guards));
    return dir_ensure(dir, error) && json_write(file, metadata, error);
}

gboolean trust_check_whole(const Store *store, const Widening *widening)
{
    g_autofree char *file = find_file(store, widening);
    g_autoptr(json_t) metadata = json_read(file);
    return json_get_boolean(json_object_get(metadata, "whole"), widening->whole);
}
