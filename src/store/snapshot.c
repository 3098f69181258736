#include "store/snapshot.h"

#include <string.h>

#include "base/error.h"
#include "base/path.h"
#include "base/text.h"
#include "tree/tree_file.h"

/* The project is kept as an id, so that the store can be moved. */
static json_t *to_json(const Snapshot *s)
{
    json_t *json = json_pack(
        "{so ss so sI sI ss so so sO so so ss so ss sI sI so sb sb sb sb sb}", "made_on",
        json_deep_copy(s->made_on), "signer", s->signer, "branch", json_bytes(s->branch),
        "bottom_bytes", (json_int_t)s->bottom_bytes, "upper_bytes", (json_int_t)s->upper_bytes,
        "project", path_name(s->project_dir), "below", json_bytes_array(s->below), "denied",
        json_bytes_array(s->denied), "key", s->key, "commands", commands_to_json(s->commands),
        "summary", summary_to_json(&s->summary), "head", s->head, "checkout",
        json_bytes(s->checkout), "installed", s->installed, "newest", (json_int_t)s->newest, "made",
        (json_int_t)s->made, "written", moment_to_json(&s->written), "shared", s->shared,
        "succeeded", s->succeeded, "tied", s->tied, "is_copy", s->is_copy, "has_news", s->has_news);
    return clearance_add_to_json(&s->holds, json);
}

static Snapshot *from_json(const Store *store, const json_t *json, const char *dir, const char *id)
{
    Snapshot *s = g_new0(Snapshot, 1);
    s->id = g_strdup(id);
    s->dir = g_strdup(dir);
    s->project_dir = store_project_dir(store, json_get_string(json, "project"));
    s->below = strings_new();
    json_to_bytes_array(json_object_get(json, "below"), s->below);
    s->denied = strings_new();
    json_to_bytes_array(json_object_get(json, "denied"), s->denied);
    s->key = json_incref(json_object_get(json, "key"));
    s->commands = commands_from_json(json_object_get(json, "commands"));
    s->summary = summary_from_json(json_object_get(json, "summary"));
    s->head = g_strdup(json_get_string(json, "head"));
    s->checkout = json_to_bytes(json_object_get(json, "checkout"));
    s->installed = g_strdup(json_get_string(json, "installed"));
    s->made_on = json_object();
    json_object_update(s->made_on, json_object_get(json, "made_on"));
    s->holds = clearance_from_json(json);
    s->signer = g_strdup(json_get_string(json, "signer"));
    s->branch = json_to_bytes(json_object_get(json, "branch"));
    s->bottom_bytes = json_get_integer(json, "bottom_bytes");
    s->upper_bytes = json_get_integer(json, "upper_bytes");
    s->newest = json_get_integer(json, "newest");
    s->made = json_get_integer(json, "made");
    s->written = moment_from_json(json_object_get(json, "written"));
    s->shared = json_get_boolean(json, "shared");
    s->succeeded = json_get_boolean(json, "succeeded");
    s->tied = json_get_boolean(json, "tied");
    s->is_copy = json_get_boolean(json, "is_copy");
    s->has_news = json_get_boolean(json, "has_news");
    return s;
}

Snapshot *snapshot_load(const Store *store, const char *dir, const char *id)
{
    g_autofree char *file = path_join(dir, "manifest.json");
    g_autoptr(json_t) json = json_read(file);
    if (!json_object_get(json, "key"))
        return NULL;
    Snapshot *snapshot = from_json(store, json, dir, id);
    json_object_del(json, "version");
    snapshot->loaded = g_steal_pointer(&json);
    return snapshot;
}

Snapshot *snapshot_new_draft(const Store *store, const char *dir, const json_t *key,
                             const Snapshot *base)
{
    g_autoptr(json_t) json = base ? to_json(base) : json_pack("{sb}", "succeeded", TRUE);
    json_object_set_new(json, "project", json_string(store->project_id));
    json_object_set_new(json, "checkout", json_bytes(store->checkout_root));
    json_object_set(json, "key", (json_t *)key);
    Snapshot *draft = from_json(store, json, dir, NULL);
    if (base)
        g_ptr_array_insert(draft->below, 0, g_strdup(base->id));
    draft->has_news = FALSE;
    return draft;
}

static json_t *keep_portable(const json_t *json)
{
    const char *const names[] = {"key",    "commands",  "denied", "summary", "head",
                                 "branch", "installed", "newest", "label",   "domains"};
    json_t *portable = json_object();
    for (gsize i = 0; i < G_N_ELEMENTS(names); i++)
        json_object_set_new(portable, names[i], json_deep_copy(json_object_get(json, names[i])));
    const json_t *commands = json_object_get(portable, "commands");
    for (size_t i = 0; i < json_array_size(commands); i++)
        json_object_del(json_array_get(commands, i), "runner");
    return portable;
}

json_t *snapshot_to_remote(const Snapshot *snapshot, const char *head, const char *branch)
{
    g_autoptr(json_t) json = to_json(snapshot);
    json_t *portable = keep_portable(json);
    g_autofree char *key = json_format(snapshot->key, 0);
    gboolean native = recipe_asks_for_native(key, strlen(key));
    for (guint i = 0; i < snapshot->commands->len; i++)
        native |= ((Command *)snapshot->commands->pdata[i])->is_native;
    json_object_update_new(portable, json_pack("{ss so sb}", "head", head, "branch",
                                               json_bytes(branch ? branch : ""), "native", native));
    return portable;
}

Snapshot *snapshot_from_remote(const Store *store, const json_t *json, const char *url,
                               const char *signer)
{
    g_autoptr(json_t) local = keep_portable(json);
    json_object_update_new(local, json_pack("{ss so ss sb sb}", "project", store->project_id,
                                            "checkout", json_bytes(url), "signer", signer, "shared",
                                            TRUE, "succeeded", TRUE));
    return from_json(store, local, NULL, NULL);
}

gboolean snapshot_save(const Snapshot *snapshot, GError **error)
{
    g_autofree char *file = path_join(snapshot->dir, "manifest.json");
    g_autoptr(json_t) json = to_json(snapshot);
    return json_equal(json, snapshot->loaded) || json_write(file, json, error);
}

void snapshot_free(Snapshot *snapshot)
{
    g_free(snapshot->id);
    g_free(snapshot->dir);
    g_free(snapshot->project_dir);
    g_ptr_array_unref(snapshot->below);
    g_ptr_array_unref(snapshot->denied);
    json_decref(snapshot->key);
    json_decref(snapshot->loaded);
    g_ptr_array_unref(snapshot->commands);
    g_free(snapshot->head);
    g_free(snapshot->branch);
    g_free(snapshot->checkout);
    g_free(snapshot->installed);
    g_free(snapshot->signer);
    json_decref(snapshot->made_on);
    clearance_clear(&snapshot->holds);
    g_free(snapshot);
}

char *snapshot_dir(const char *project_dir, const char *id)
{
    return g_build_filename(project_dir, "snapshots", id, NULL);
}

Tree *snapshot_load_tree(const Snapshot *snapshot)
{
    g_autofree char *file = path_join(snapshot->dir, "tree");
    return tree_load(file);
}

gboolean snapshot_save_tree(const Snapshot *snapshot, const Tree *tree, GError **error)
{
    g_autofree char *file = path_join(snapshot->dir, "tree");
    return tree_save(tree, file, error);
}

gboolean snapshot_share_tree(const Snapshot *from, const Snapshot *to, GError **error)
{
    g_autofree char *file = path_join(from->dir, "tree");
    g_autofree char *shared = path_join(to->dir, "tree");
    return link(file, shared) == 0 || error_errno(error, "cannot link '%s'", file);
}

GPtrArray *snapshot_layers(const Snapshot *snapshot)
{
    GPtrArray *layers = strings_new();
    g_ptr_array_add(layers, path_join(snapshot->dir, "layer"));
    for (guint i = 0; !snapshot->is_copy && i < snapshot->below->len; i++) {
        g_autofree char *dir = snapshot_dir(snapshot->project_dir, snapshot->below->pdata[i]);
        g_ptr_array_add(layers, path_join(dir, "layer"));
    }
    return layers;
}

gboolean snapshot_has_layers(const Snapshot *snapshot)
{
    g_autoptr(GPtrArray) layers = snapshot_layers(snapshot);
    for (guint i = 0; i < layers->len; i++)
        if (!g_file_test(layers->pdata[i], G_FILE_TEST_IS_DIR))
            return FALSE;
    return TRUE;
}

Snapshot *snapshot_copy(const Store *store, const Snapshot *snapshot, const char *dir)
{
    g_autoptr(json_t) json = to_json(snapshot);
    return from_json(store, json, dir, NULL);
}
