#include "store/manifest.h"

#include <string.h>

#include "base/error.h"
#include "base/path.h"
#include "base/text.h"
#include "store/fields.h"
#include "tree/tree_file.h"

static const Field FIELDS[] = {FIELD(Manifest, head, TEXT),
                               FIELD(Manifest, branch, TEXT),
                               FIELD(Manifest, checkout, TEXT),
                               FIELD(Manifest, checkout_id, TEXT),
                               FIELD(Manifest, path, TEXT),
                               FIELD(Manifest, census, TEXT),
                               FIELD(Manifest, signer, TEXT),
                               FIELD(Manifest, below, LIST),
                               FIELD(Manifest, cleaned, LIST),
                               FIELD(Manifest, sought, LIST),
                               FIELD(Manifest, denied, LIST),
                               FIELD(Manifest, newest, NUMBER),
                               FIELD(Manifest, made, NUMBER),
                               FIELD(Manifest, bottom_bytes, NUMBER),
                               FIELD(Manifest, upper_bytes, NUMBER),
                               FIELD(Manifest, shared, BOOLEAN),
                               FIELD_AS("tied", Manifest, names_real_paths, BOOLEAN),
                               FIELD(Manifest, is_copy, BOOLEAN),
                               FIELD(Manifest, has_news, BOOLEAN),
                               FIELD(Manifest, lists_outputs, BOOLEAN),
                               FIELD(Manifest, is_composed, BOOLEAN),
                               FIELD(Manifest, has_only_copies, BOOLEAN),
                               {0}};

/* The project is kept as an id, so that the store can be moved. */
static json_t *to_json(const Manifest *s)
{
    json_t *json = json_pack("{ss so so so so sI}", "project", path_name(s->project_dir), "steps",
                             steps_to_json(s->steps), "summary", summary_to_json(&s->summary),
                             "written", moment_to_json(&s->written), "features", json_bytes(s->cpu),
                             "unproven", (json_int_t)s->unproven);
    fields_to_json(FIELDS, s, TRUE, json);
    return clearance_add_to_json(&s->holds, json);
}

static Manifest *from_json(const Store *store, const json_t *json, const char *dir)
{
    Manifest *s = g_new(Manifest, 1);
    *s = (Manifest){.dir = g_strdup(dir),
                    .project_dir = store_project_dir(store, json_get_string(json, "project")),
                    .steps = steps_from_json(json_object_get(json, "steps")),
                    .summary = summary_from_json(json_object_get(json, "summary")),
                    .written = moment_from_json(json_object_get(json, "written")),
                    .cpu = json_to_bytes(json_object_get(json, "features")),
                    .unproven = (guint32)json_get_integer(json, "unproven"),
                    .holds = clearance_from_json(json)};
    fields_from_json(FIELDS, s, json);
    /* In format 1, a checkout's id came from its path. */
    if (!*s->checkout_id) {
        g_free(s->checkout_id);
        s->checkout_id = hash_text_to_id(s->checkout);
    }
    return s;
}

Manifest *manifest_load(const Store *store, const char *dir)
{
    g_autofree char *file = path_join(dir, "manifest.json");
    g_autoptr(json_t) json = json_read(file);
    if (!json_object_get(json, "project"))
        return NULL;
    Manifest *manifest = from_json(store, json, dir);
    json_object_del(json, "version");
    manifest->loaded = g_steal_pointer(&json);
    return manifest;
}

Manifest *manifest_new_draft(const Store *store, const char *dir, const Manifest *base)
{
    g_autoptr(json_t) json =
        base ? to_json(base)
             : json_pack("{ss sb}", "project", store->project_id, "lists_outputs", TRUE);
    json_object_set_new(json, "checkout", json_bytes(store->checkout_root));
    json_object_set_new(json, "checkout_id", json_string(path_name(store->checkout_dir)));
    Manifest *draft = from_json(store, json, dir);
    const char *id = base ? manifest_snapshot_id(base) : NULL;
    if (id) {
        g_ptr_array_insert(draft->below, 0, g_strdup(id));
        draft->has_news = FALSE;
    }
    draft->is_composed = FALSE;
    text_replace(&draft->census, "");
    return draft;
}

static json_t *keep_portable(const json_t *json)
{
    const char *const names[] = {"steps",  "denied", "summary", "head",    "branch",
                                 "newest", "label",  "domains", "features"};
    json_t *portable = json_object();
    for (gsize i = 0; i < G_N_ELEMENTS(names); i++)
        json_object_set_new(portable, names[i], json_deep_copy(json_object_get(json, names[i])));
    const json_t *steps = json_object_get(portable, "steps");
    for (size_t i = 0; i < json_array_size(steps); i++)
        json_object_del(json_array_get(steps, i), "runner");
    return portable;
}

json_t *manifest_to_remote(const Manifest *manifest, const char *head, const char *branch)
{
    g_autoptr(json_t) json = to_json(manifest);
    json_t *portable = keep_portable(json);
    json_object_update_new(
        portable, json_pack("{ss so}", "head", head, "branch", json_bytes(branch ? branch : "")));
    return portable;
}

Manifest *manifest_from_remote(const Store *store, const json_t *json, const char *url,
                               const char *signer)
{
    g_autoptr(json_t) local = keep_portable(json);
    json_object_update_new(local, json_pack("{ss so ss sb sb}", "project", store->project_id,
                                            "checkout", json_bytes(url), "signer", signer, "shared",
                                            TRUE, "lists_outputs", TRUE));
    return from_json(store, local, NULL);
}

gboolean manifest_save(const Manifest *manifest, GError **error)
{
    g_autofree char *file = path_join(manifest->dir, "manifest.json");
    g_autoptr(json_t) json = to_json(manifest);
    return json_equal(json, manifest->loaded) || json_write(file, json, error);
}

void manifest_free(Manifest *manifest)
{
    fields_clear(FIELDS, manifest);
    g_free(manifest->dir);
    g_free(manifest->project_dir);
    g_free(manifest->cpu);
    g_ptr_array_unref(manifest->steps);
    json_decref(manifest->loaded);
    clearance_clear(&manifest->holds);
    g_free(manifest);
}

void manifest_narrow_denied(Manifest *manifest, const GPtrArray *others, gboolean is_first)
{
    for (guint i = 0; is_first && i < others->len; i++)
        strings_add_once(manifest->denied, others->pdata[i]);
    for (guint i = manifest->denied->len; i-- > 0;)
        if (!strings_contain(others, manifest->denied->pdata[i]))
            g_ptr_array_remove_index(manifest->denied, i);
}

void manifest_add_cpu(Manifest *manifest, const char *features)
{
    g_autoptr(GString) all = g_string_new(*manifest->cpu ? manifest->cpu : " ");
    g_auto(GStrv) words = g_strsplit(g_str_equal(features, manifest->cpu) ? "" : features, " ", -1);
    for (char **word = words; *word; word++) {
        g_autofree char *spaced = g_strconcat(" ", *word, " ", NULL);
        if (**word && !strstr(all->str, spaced))
            g_string_append(all, spaced + 1);
    }
    text_replace(&manifest->cpu, all->str);
}

const char *manifest_snapshot_id(const Manifest *manifest)
{
    const char *name = manifest->dir ? path_name(manifest->dir) : DRAFT_NAME;
    return g_str_equal(name, DRAFT_NAME) ? NULL : name;
}

char *snapshot_dir(const char *project_dir, const char *id)
{
    return g_build_filename(project_dir, "snapshots", id, NULL);
}

Tree *manifest_load_tree(const Manifest *manifest)
{
    g_autofree char *file = path_join(manifest->dir, "tree");
    return tree_load(file);
}

gboolean manifest_save_tree(const Manifest *manifest, const Tree *tree, GError **error)
{
    g_autofree char *file = path_join(manifest->dir, "tree");
    return tree_save(tree, file, error);
}

void manifest_share_inputs(const Manifest *from, const Manifest *to)
{
    for (guint i = 0; i < to->steps->len; i++)
        step_share_inputs(to->steps->pdata[i], from->dir, to->dir);
}

gboolean manifest_share_tree(const Manifest *from, const Manifest *to, GError **error)
{
    g_autofree char *file = path_join(from->dir, "tree");
    g_autofree char *shared = path_join(to->dir, "tree");
    return link(file, shared) == 0 || error_errno(error, "cannot link '%s'", file);
}

GPtrArray *manifest_layers(const Manifest *manifest)
{
    GPtrArray *layers = strings_new();
    g_ptr_array_add(layers, path_join(manifest->dir, "layer"));
    for (guint i = 0; !manifest->is_copy && i < manifest->below->len; i++) {
        g_autofree char *dir = snapshot_dir(manifest->project_dir, manifest->below->pdata[i]);
        g_ptr_array_add(layers, path_join(dir, "layer"));
    }
    return layers;
}

gboolean manifest_has_layers(const Manifest *manifest)
{
    g_autoptr(GPtrArray) layers = manifest_layers(manifest);
    for (guint i = 0; i < layers->len; i++)
        if (!g_file_test(layers->pdata[i], G_FILE_TEST_IS_DIR))
            return FALSE;
    return TRUE;
}

Manifest *manifest_copy(const Store *store, const Manifest *manifest, const char *dir)
{
    g_autoptr(json_t) json = to_json(manifest);
    return from_json(store, json, dir);
}
