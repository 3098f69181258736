#include "remote/helper/refs.h"

#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "remote/helper/manifest.h"
#include "remote/helper/piece.h"

#define MAGIC "berth ref 1 "

enum {
    MAX_REF_SIZE = 256,
    ENOUGH = 4, /* how many manifests to return, and commits or branches to ask at once */
};

static char *name_ref(const char *id)
{
    return g_strconcat("v1/refs/", id, NULL);
}

typedef struct {
    Storage *storage;
    const json_t *ids;
    GBytes *content;
} Writing;

static gboolean put_one(gpointer data, guint index, G_GNUC_UNUSED guint end, GError **error)
{
    const Writing *writing = data;
    g_autofree char *name = name_ref(json_string_value(json_array_get(writing->ids, index)));
    return writing->storage->put(writing->storage, name, writing->content, error);
}

gboolean refs_put(Storage *storage, const json_t *ids, const Hash *manifest, GError **error)
{
    g_autofree char *hex = hash_to_hex(*manifest);
    char *text = g_strconcat(MAGIC, hex, "\n", NULL);
    g_autoptr(GBytes) content = g_bytes_new_take(text, strlen(text));
    return storage_each(storage, (guint)json_array_size(ids), put_one,
                        &(Writing){storage, ids, content}, "publishing", error);
}

typedef struct {
    const char *id;
    char *target; /* NULL if there is no such ref; "" if it is damaged */
    json_t *found;
} Ref;

typedef struct {
    Storage *storage;
    const json_t *trusted;
    GPtrArray *all;
    GPtrArray *batch; /* what is being read */
} Lookup;

static void ref_free(gpointer data)
{
    Ref *ref = data;
    g_free(ref->target);
    json_decref(ref->found);
    g_free(ref);
}

static void ask_for(Lookup *lookup, const json_t *id)
{
    Ref *ref = g_new(Ref, 1);
    *ref = (Ref){.id = json_string_value(id)};
    g_ptr_array_add(lookup->all, ref);
    g_ptr_array_add(lookup->batch, ref);
}

static gboolean read_ref(gpointer data, guint index, G_GNUC_UNUSED guint end, GError **error)
{
    const Lookup *lookup = data;
    Ref *ref = lookup->batch->pdata[index];
    g_autofree char *name = name_ref(ref->id);
    g_autoptr(GBytes) content = lookup->storage->get(lookup->storage, name, MAX_REF_SIZE, error);
    if (g_error_matches(*error, BERTH_ERROR, EBADMSG))
        g_clear_error(error);
    else if (!content)
        return storage_forgive_absence(error);
    gsize size = content ? g_bytes_get_size(content) : 0;
    g_autofree char *text = g_strndup(size ? g_bytes_get_data(content, NULL) : "", size);
    Hash hash;
    gboolean whole =
        g_str_has_prefix(g_strchomp(text), MAGIC) && hash_from_hex(text + strlen(MAGIC), &hash);
    ref->target = whole ? hash_to_hex(hash) : g_strdup("");
    return TRUE;
}

static gboolean read_manifest(gpointer data, guint index, G_GNUC_UNUSED guint end, GError **error)
{
    const Lookup *lookup = data;
    Ref *ref = lookup->batch->pdata[index];
    g_autoptr(GError) cause = NULL;
    g_autoptr(GBytes) content = NULL;
    Hash hash;
    if (hash_from_hex(ref->target, &hash))
        content = piece_get(lookup->storage, &hash, MANIFEST_MAX_SIZE, &cause);
    else
        g_set_error(&cause, BERTH_ERROR, EBADMSG, "'v1/refs/%s' is damaged", ref->id);
    g_autoptr(json_t) fields = content ? manifest_parse(content, lookup->trusted, &cause) : NULL;
    /* Without this test, whoever can write refs could pass one signed snapshot off as another
     * project's. */
    if (fields && !json_array_has(json_object_get(fields, "refs"), ref->id))
        g_set_error(&cause, BERTH_ERROR, EBADMSG, "it was not pushed under the name that it has");

    gboolean rejected = g_error_matches(cause, BERTH_ERROR, EKEYREJECTED);
    gboolean is_older = g_error_matches(cause, BERTH_ERROR, EPROTONOSUPPORT);
    if (cause && !rejected && !is_older && !g_error_matches(cause, BERTH_ERROR, EBADMSG)) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return FALSE;
    }
    ref->found = cause ? json_pack("{ss ss so}", "id", ref->target, "part",
                                   rejected   ? "signature"
                                   : is_older ? "format"
                                              : "damage",
                                   "problem", json_text(cause->message))
                       : json_pack("{ss sO sO sO}", "id", ref->target, "signer",
                                   json_object_get(fields, "signer"), "listing",
                                   json_object_get(fields, "listing"), "snapshot",
                                   json_object_get(fields, "snapshot"));
    return TRUE;
}

static gboolean read_batch(Lookup *lookup, ParallelFunc read, GError **error)
{
    return storage_each(lookup->storage, lookup->batch->len, read, lookup, "searching", error);
}

static void keep_if_new(GPtrArray *kept, Ref *ref)
{
    for (guint i = 0; ref->target && i < kept->len; i++)
        if (g_str_equal(((Ref *)kept->pdata[i])->target, ref->target))
            return;
    if (ref->target)
        g_ptr_array_add(kept, ref);
}

json_t *refs_look_up(Storage *storage, const json_t *groups, const json_t *trusted, GError **error)
{
    g_autoptr(GPtrArray) all = g_ptr_array_new_with_free_func(ref_free);
    g_autoptr(GPtrArray) batch = g_ptr_array_new();
    g_autoptr(GPtrArray) kept = g_ptr_array_new();
    Lookup lookup = {storage, trusted, all, batch};
    guint count = (guint)json_array_size(groups);
    for (guint i = 0; i < count; i++)
        ask_for(&lookup, json_array_get(json_array_get(groups, i), 0));
    if (!read_batch(&lookup, read_ref, error))
        return NULL;

    Ref *nearest = NULL;
    for (guint next = 0; next < count && kept->len < ENOUGH;) {
        g_ptr_array_set_size(batch, 0);
        for (guint asked = 0; next < count && asked < ENOUGH; next++) {
            const json_t *group = json_array_get(groups, next);
            if (!((Ref *)all->pdata[next])->target)
                continue;
            nearest = nearest ? nearest : all->pdata[next];
            asked++;
            for (size_t i = 1; i < json_array_size(group); i++)
                ask_for(&lookup, json_array_get(group, i));
        }
        if (!read_batch(&lookup, read_ref, error))
            return NULL;
        for (guint i = 0; i < batch->len; i++)
            keep_if_new(kept, batch->pdata[i]);
    }
    /* If this manifest is new, it has another fingerprint, and so tells the user why nothing
     * fits. */
    if (nearest)
        keep_if_new(kept, nearest);

    lookup.batch = kept;
    if (!read_batch(&lookup, read_manifest, error))
        return NULL;
    json_t *found = json_array();
    for (guint i = 0; i < kept->len; i++)
        json_array_append(found, ((Ref *)kept->pdata[i])->found);
    return found;
}
